/* The public functions of the reductions, and of the ops along one axis. */
#include "ops/run/dispatch.h"

#include <tenon/ops.h>

static tn_tensor *reduce(tn_op op, const tn_tensor *x, const tn_list *axes, bool keepdims,
                         double correction)
{
    return op_result(
        op, INPUTS(x),
        &(op_args){.axes = *axes, .keepdims = keepdims, .attrs.correction = correction});
}

#define REDUCTION(name, OP)                                                                        \
    tn_tensor *tn_##name(const tn_tensor *x, tn_list axes, bool keepdims)                          \
    {                                                                                              \
        return reduce(TN_OP_##OP, x, &axes, keepdims, 0);                                          \
    }

REDUCTION(sum, SUM)
REDUCTION(prod, PROD)
REDUCTION(mean, MEAN)
REDUCTION(max, MAX)
REDUCTION(min, MIN)
REDUCTION(any, ANY)
REDUCTION(all, ALL)

tn_tensor *tn_var(const tn_tensor *x, tn_list axes, bool keepdims, double correction)
{
    return reduce(TN_OP_VAR, x, &axes, keepdims, correction);
}

tn_tensor *tn_argmax(const tn_tensor *x, int axis, bool keepdims)
{
    return op_result(TN_OP_ARGMAX, INPUTS(x), &(op_args){.axis = axis, .keepdims = keepdims});
}

tn_tensor *tn_argmin(const tn_tensor *x, int axis, bool keepdims)
{
    return op_result(TN_OP_ARGMIN, INPUTS(x), &(op_args){.axis = axis, .keepdims = keepdims});
}

static tn_tensor *along(tn_op op, const tn_tensor *x, int axis, bool descending)
{
    return op_result(op, INPUTS(x), &(op_args){.axis = axis, .attrs.descending = descending});
}

tn_tensor *tn_cumsum(const tn_tensor *x, int axis)
{
    return along(TN_OP_CUMSUM, x, axis, false);
}

tn_tensor *tn_cumprod(const tn_tensor *x, int axis)
{
    return along(TN_OP_CUMPROD, x, axis, false);
}

tn_tensor *tn_softmax(const tn_tensor *x, int axis)
{
    return along(TN_OP_SOFTMAX, x, axis, false);
}

tn_tensor *tn_log_softmax(const tn_tensor *x, int axis)
{
    return along(TN_OP_LOG_SOFTMAX, x, axis, false);
}

tn_tensor *tn_sort(const tn_tensor *x, int axis, bool descending)
{
    return along(TN_OP_SORT, x, axis, descending);
}

tn_tensor *tn_argsort(const tn_tensor *x, int axis, bool descending)
{
    return along(TN_OP_ARGSORT, x, axis, descending);
}

tn_tensor *tn_searchsorted(const tn_tensor *sorted, const tn_tensor *values, bool right)
{
    return op_result(TN_OP_SEARCHSORTED, INPUTS(sorted, values), &(op_args){.attrs.right = right});
}

tn_tensor *tn_topk(const tn_tensor *x, int64_t k, int axis, bool largest, tn_tensor **indices)
{
    op_args args = {.axis = axis, .attrs = {.k = k, .largest = largest}};
    op_request request;
    request_init(&request, TN_OP_TOPK, &x, 1, &args);
    if (op_apply(&request) != TN_OK) {
        request.outputs[0] = request.outputs[1] = NULL;
    }
    if (indices) {
        *indices = request.outputs[1];
    } else {
        tn_release(request.outputs[1]);
    }
    return request.outputs[0];
}
