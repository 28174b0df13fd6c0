/* Ops written in other ops. */
#ifndef CORE_COMPOSITIONS_H
#define CORE_COMPOSITIONS_H

#include "ops/compose/operands.h"
#include "ops/request.h"

typedef struct composition {
    tn_op op;
    bool ints_too;  /* otherwise it is for f32 and f64 alone, so that f16 and bf16 round once */
    bool any_dtype; /* it only moves elements */
    bool (*only_if)(const op_args *args); /* optional: the attributes that it serves */
    tn_op needs[8];                       /* the ops that it calls, without views and copies */
    tn_op i64_needs[4];                   /* those that it calls on i64 tensors */
    /* Optional: whether the device has the parts that those two lists cannot name. */
    bool (*runs_on)(const tn_device *device, tn_dtype dtype);
    /* Gives the result of a request that has passed its shape rule and is in a frame. */
    tn_tensor *(*build)(const op_request *request);
} composition;

/* NULL if there is none. Without `args` it is the one for the default attributes. */
const composition *composition_for(tn_op op, const op_args *args);

/* A writable tensor on the device of `other`, and a local of its graph if that is traced. Each
 * element is `value`, or with TN_NO_SCALAR is unset. */
tn_tensor *full_beside(const tn_tensor *other, tn_dtype dtype, tn_shape shape, tn_scalar value);

#endif
