/* resize, as one weighted sum of taps along each axis. */
#ifndef CORE_COMPOSE_RESIZE_H
#define CORE_COMPOSE_RESIZE_H

#include "ops/request.h"

tn_tensor *resize_by_taps(const op_request *request);

/* The gradient of an x of this shape, from that of a result with elements. */
tn_tensor *resize_gradient_by_taps(const op_args *args, const tn_tensor *gradient, tn_shape shape);

#endif
