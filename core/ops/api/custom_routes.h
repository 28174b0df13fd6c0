/* How a device runs a custom op. Without shapes, each part of a composition is taken to get the
 * dtype that it would if all of the op's inputs had that of the first. */
#ifndef CORE_CUSTOM_ROUTES_H
#define CORE_CUSTOM_ROUTES_H

#include "ops/request.h"

#include <tenon/invoke.h>

/* `*level` is raised to the one whose bounds that route meets. */
tn_route custom_route(tn_device *device, const custom_op *op, tn_dtype dtype, tn_precision *level);

/* The dtypes of input 0 that its kernel or its composition takes. */
tn_dtype_set custom_dtypes(const custom_op *op);

#endif
