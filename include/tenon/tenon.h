/* Everything that a program needs. A plugin includes <tenon/plugin.h> instead.
 *
 * These rules hold for every function, unless its own comment says otherwise.
 *
 * Arguments  They are borrowed for the call. A conversion with `_into_` in its name consumes its
 *            first argument, if it succeeds. `_run_into` writes through the caller's tensors.
 * Results    A tensor is a new handle, which the caller or its scope releases. A runtime, backend
 *            or device that an accessor gives is borrowed, and so is a const string. `_make` gives
 *            a plain value. Any other object, such as one from `_new`, `_open` or `_compile`, is
 *            the caller's to release or close.
 * Failure    See <tenon/status.h>. An accessor that is given NULL answers NULL, NONE, 0 or false.
 * Structs    Where the first field is `size`, zero the struct and set that: {.size = sizeof info}.
 *            Such a struct may grow in a later release, and no other does.
 * Enums      A later release may add values, so give each switch a default.
 */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/autodiff.h>
#include <tenon/backend.h>
#include <tenon/bridge.h>
#include <tenon/collective.h>
#include <tenon/create.h>
#include <tenon/device.h>
#include <tenon/dlpack.h>
#include <tenon/dtype.h>
#include <tenon/graph.h>
#include <tenon/host_buffer.h>
#include <tenon/invoke.h>
#include <tenon/log.h>
#include <tenon/op_call.h>
#include <tenon/ops.h>
#include <tenon/precision.h>
#include <tenon/primitive.h>
#include <tenon/quantize.h>
#include <tenon/runtime.h>
#include <tenon/scope.h>
#include <tenon/status.h>
#include <tenon/stream.h>
#include <tenon/tensor.h>

#endif
