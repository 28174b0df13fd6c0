/* The ops that have a faster method above `strict`. One function serves an op at every level, and
 * asks which the call has. */
#ifndef CPU_PRECISION_H
#define CPU_PRECISION_H

#include "instance.h"

/* A host of ABI 1.0 knows no levels. */
static inline bool cpu_knows_precision(const tn_context *at)
{
    return TN_HAS_FIELD(at, tn_context, precision);
}

/* The level from which this op has such a method for this dtype of data, or `strict` if it has
 * none.
 */
static inline tn_precision cpu_faster_from(const tn_context *at, tn_op op, tn_dtype dtype)
{
    const cpu_instance *cpu = at->instance;
    if (op == TN_OP_LINEAR && dtype == TN_QFLOAT && cpu->isa != CPU_ISA_BASELINE) {
        return TN_PRECISION_RELAXED;
    }
    const bool is_product =
        op == TN_OP_LINEAR || op == TN_OP_MATMUL || op == TN_OP_CONV2D || op == TN_OP_CONV;
    return is_product && dtype == TN_F32 && cpu->bf16 ? TN_PRECISION_REDUCED : TN_PRECISION_STRICT;
}

/* The level of the method that runs. */
static inline tn_precision cpu_precision_used(const tn_context *at, tn_op op, tn_dtype dtype)
{
    const tn_precision level = cpu_faster_from(at, op, dtype);
    return cpu_knows_precision(at) && at->precision >= level ? level : TN_PRECISION_STRICT;
}

static inline bool cpu_may_be_faster(const tn_call *call, tn_dtype dtype)
{
    return cpu_precision_used(call->context, call->op, dtype) != TN_PRECISION_STRICT;
}

#endif
