/* What the dispatcher needs to know of a family of ops. Each function runs in a scope of the op's
 * own, which frees every tensor that it makes but the outputs. */
#ifndef CORE_FAMILY_H
#define CORE_FAMILY_H

#include "ops/run/launch.h"

typedef struct op_family {
    /* The shape rule: checks the call, and sets the request's dtypes and result. */
    tn_status (*infer)(op_request *request);

    /* Adds the inputs and makes the outputs. TN_DECLINED if this kernel cannot take them. */
    tn_status (*lower)(launch *to);

    /* Makes the outputs when an input or the result is empty. Without it, the result is. */
    tn_status (*when_empty)(op_request *request);

    /* Optional: a composition of its own, or TN_DECLINED. */
    tn_status (*compose)(op_request *request);

    /* In place of all these, for ops that need no kernel of their own. */
    tn_status (*direct)(op_request *request);
} op_family;

extern const op_family map_family, test_family, where_family, clip_family, cast_family,
    reduce_family, arg_reduce_family, along_family, take_family, gather_family, nonzero_family,
    triangle_family, matmul_family, linear_family, norm_family, attention_family, conv_family,
    pool_family, loss_family, random_family, copy_family, join_family, view_family, create_family,
    quantize_family, dequantize_family, quantized_product_family, custom_family;

#endif
