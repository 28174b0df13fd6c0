/* The ops of one family share a shape rule, and their kernels take operands of one form.
 *
 * All the code in this folder is pure. It reads the dtypes and layouts of a request's inputs, and
 * its attributes. It reads no element, touches no device, allocates nothing and runs no op.
 */
#ifndef CORE_FAMILY_H
#define CORE_FAMILY_H

#include "ops/plan.h"

/* In place of an input's axis, in the answer of `split`. */
enum {
    SPLIT_WHOLE = -1, /* every piece needs all of the input */
    SPLIT_BROADCAST =
        -2 /* the input is repeated along the axis, so a piece repeats it less often */
};

typedef struct op_family {
    /* The shape rule. It checks the call, normalises the attributes, and sets the dtype of the data
     * and the shapes of the results. op_infer does the rest. */
    tn_status (*infer)(op_request *request);

    /* Adds a kernel's operands, for a request without empty ones. It gives TN_DECLINED if that
     * kernel cannot take the call. It is NULL for ops that have no kernel of their own. */
    tn_status (*plan)(const op_request *request, op_plan *plan);

    /* Optional. Whether the op can be computed in pieces along this axis of its result. If so, it
     * sets along[N] to the axis of input N that is cut with it. Each starts as SPLIT_WHOLE. */
    bool (*split)(const op_request *request, int32_t axis, int32_t *along);
} op_family;

/* Each is defined in the file of its name, or of its near relative's. */
extern const op_family map_family, where_family, clip_family, cast_family, reduce_family,
    along_family, take_family, gather_family, nonzero_family, triangle_family, matmul_family,
    linear_family, norm_family, attention_family, conv_family, pool_family, loss_family,
    random_family, copy_family, join_family, view_family, create_family, quantize_family,
    dequantize_family, index_assign_family, rope_family, random_from_family, dropout_family,
    matmul_int8_family, conv_int8_family, conv_gradient_family, pool_gradient_family,
    attention_gradient_family, conv_nd_family, pool_nd_family, resize_family, grid_sample_family,
    channel_norm_family, index_nd_family, search_family, custom_family;

#endif
