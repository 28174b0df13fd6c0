/* The public functions of the ops that pick, join or copy elements. */
#include "ops/run/dispatch.h"

#include <tenon/ops.h>

tn_tensor *tn_take(const tn_tensor *x, const tn_tensor *indices, int axis)
{
    return op_result(TN_OP_TAKE, INPUTS(x, indices), &(op_args){.axis = axis});
}

tn_tensor *tn_gather(const tn_tensor *x, const tn_tensor *indices, int axis)
{
    return op_result(TN_OP_GATHER, INPUTS(x, indices), &(op_args){.axis = axis});
}

tn_tensor *tn_scatter(const tn_tensor *x, const tn_tensor *indices, const tn_tensor *values,
                      int axis, bool add)
{
    return op_result(TN_OP_SCATTER, INPUTS(x, indices, values),
                     &(op_args){.axis = axis, .attrs.add = add});
}

tn_tensor *tn_index_add(const tn_tensor *x, const tn_tensor *indices, const tn_tensor *values,
                        int axis)
{
    return op_result(TN_OP_INDEX_ADD, INPUTS(x, indices, values), &(op_args){.axis = axis});
}

tn_tensor *tn_gather_nd(const tn_tensor *x, const tn_tensor *indices, int batch_axes)
{
    return op_result(TN_OP_GATHER_ND, INPUTS(x, indices), &(op_args){.axis = batch_axes});
}

tn_tensor *tn_scatter_nd(const tn_tensor *x, const tn_tensor *indices, const tn_tensor *values,
                         tn_reduction reduction)
{
    return op_result(TN_OP_SCATTER_ND, INPUTS(x, indices, values),
                     &(op_args){.attrs.reduction = reduction});
}

tn_tensor *tn_nonzero(const tn_tensor *x)
{
    return op_result(TN_OP_NONZERO, INPUTS(x), NULL);
}

tn_tensor *tn_tril(const tn_tensor *x, int64_t diagonal)
{
    return op_result(TN_OP_TRIL, INPUTS(x), &(op_args){.attrs.diagonal = diagonal});
}

tn_tensor *tn_triu(const tn_tensor *x, int64_t diagonal)
{
    return op_result(TN_OP_TRIU, INPUTS(x), &(op_args){.attrs.diagonal = diagonal});
}

static tn_tensor *join(tn_op op, const tn_tensor *const *parts, int32_t count, int axis)
{
    if (!parts || count < 1) {
        return fail_null(TN_ERR_INVALID_ARGUMENT, "%s: expected at least one part, got none",
                         op_table[op].name);
    }
    return op_result(op, parts, count, &(op_args){.axis = axis});
}

tn_tensor *tn_concat(const tn_tensor *const *parts, int32_t count, int axis)
{
    return join(TN_OP_CONCAT, parts, count, axis);
}

tn_tensor *tn_stack(const tn_tensor *const *parts, int32_t count, int axis)
{
    return join(TN_OP_STACK, parts, count, axis);
}

tn_tensor *tn_pad(const tn_tensor *x, tn_list before, tn_list after, tn_scalar value)
{
    return op_result(TN_OP_PAD, INPUTS(x),
                     &(op_args){.before = before, .after = after, .value = value});
}

tn_tensor *tn_pad_with(const tn_tensor *x, tn_list before, tn_list after, tn_border border)
{
    return op_result(
        TN_OP_PAD, INPUTS(x),
        &(op_args){.before = before, .after = after, .value = TN_INT(0), .attrs.border = border});
}

tn_tensor *tn_contiguous(const tn_tensor *x)
{
    return op_result(TN_OP_CONTIGUOUS, INPUTS(x), NULL);
}

/* An op that writes in place gives a clone of its destination. */
static tn_status written(tn_tensor *clone)
{
    tn_status status = clone ? TN_OK : failed();
    tn_release(clone);
    return status;
}

tn_status tn_assign(tn_tensor *destination, const tn_tensor *source)
{
    return written(op_result(TN_OP_ASSIGN, INPUTS(destination, source), NULL));
}

tn_status tn_index_assign(tn_tensor *destination, const tn_tensor *indices, const tn_tensor *values,
                          int axis)
{
    return written(op_result(TN_OP_INDEX_ASSIGN, INPUTS(destination, indices, values),
                             &(op_args){.axis = axis}));
}
