/* The products of 8-bit ints, for a device that has no kernel for them. */
#ifndef CORE_COMPOSE_INT8_H
#define CORE_COMPOSE_INT8_H

#include "ops/request.h"

/* matmul_int8 as a matmul of i32, or else as matmuls of f32 that are short enough to be exact. */
bool int8_has_product(const tn_device *device, tn_dtype dtype);
tn_tensor *int8_matmul(const op_request *request);

/* conv2d_int8 as a matmul_int8 of the image's windows. */
tn_tensor *int8_conv_by_windows(const op_request *request);

#endif
