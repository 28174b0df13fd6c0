/* Small steps that several compositions and gradient rules share. Each takes a NULL. */
#ifndef CORE_COMPOSE_OPERANDS_H
#define CORE_COMPOSE_OPERANDS_H

#include "tensor/handle.h"

#include <tenon/tenon.h>

/* A new handle with this dtype, which copies only to convert. */
static inline tn_tensor *as_dtype(const tn_tensor *x, tn_dtype dtype)
{
    return x && x->view.dtype == dtype ? tn_clone(x) : tn_cast(x, dtype);
}

/* A scalar with the device and the dtype of `x`. A quantized tensor counts as f32. */
static inline tn_tensor *constant_like(const tn_tensor *x, double value)
{
    tn_dtype dtype = x && x->quantized ? TN_F32 : tn_tensor_dtype(x);
    return tn_full(TN_SHAPE_SCALAR, TN_FLOAT(value),
                   TN_OPTIONS(.device = tn_tensor_device(x), .dtype = dtype));
}

#endif
