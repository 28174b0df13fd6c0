/* Ops written in other ops. */
#ifndef CORE_COMPOSITIONS_H
#define CORE_COMPOSITIONS_H

#include "ops/compose/operands.h"
#include "ops/request.h"

typedef struct composition {
    tn_op op;
    bool ints_too; /* otherwise it is for floats, and for f16 and bf16 only without f32 */
    bool rounds_once;
    bool any_dtype; /* it only moves or picks elements, or is one op between such moves */
    /* Optional: the attributes that it serves. NULL stands for the default ones. */
    bool (*only_if)(const op_args *args);
    tn_op needs[10];    /* the ops that it calls, without views and copies */
    tn_op i64_needs[6]; /* those that it calls on i64 tensors */
    /* Optional: whether the device has the parts that those two lists cannot name. */
    bool (*runs_on)(const tn_device *device, tn_dtype dtype);
    /* Gives the result of a request that has passed its shape rule and is in a frame. */
    tn_tensor *(*build)(const op_request *request);
    /* In its place, for an op with several results: it sets the request's outputs. */
    tn_status (*build_all)(op_request *request);
    /* Optional: the formula for a device that lacks some of `needs`. */
    const struct composition *otherwise;
} composition;

/* The usual ones. The table ends with a row of zeros. */
extern const composition compositions[];

/* A table's first that serves the call, or NULL. Without `args` the attributes are the defaults. */
const composition *composition_in(const composition *table, tn_op op, const op_args *args);

/* Applies the weight and the bias of a norm, if it has them. */
tn_tensor *norm_with_weights(const op_request *request, tn_tensor *normalised);

/* A writable tensor on the device of `other`, and a local of its graph if that is traced. Each
 * element is `value`, or with TN_NO_SCALAR is unset. */
tn_tensor *full_beside(const tn_tensor *other, tn_dtype dtype, tn_shape shape, tn_scalar value);

#endif
