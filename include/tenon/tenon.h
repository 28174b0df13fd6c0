/* Everything that a program needs. A plugin includes <tenon/plugin.h> instead. */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <tenon/autodiff.h>
#include <tenon/backend.h>
#include <tenon/bridge.h>
#include <tenon/create.h>
#include <tenon/device.h>
#include <tenon/dlpack.h>
#include <tenon/dtype.h>
#include <tenon/host_buffer.h>
#include <tenon/invoke.h>
#include <tenon/log.h>
#include <tenon/ops.h>
#include <tenon/primitive.h>
#include <tenon/quantize.h>
#include <tenon/runtime.h>
#include <tenon/scope.h>
#include <tenon/status.h>
#include <tenon/tensor.h>

#endif
