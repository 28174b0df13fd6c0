/* Reductions: REDUCE over any axes, and ARG_REDUCE along one. */
#include "base/dtype.h"
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/family.h"
#include "ops/run/dispatch.h"

#include <math.h>
#include <tenon/ops.h>

static bool is_arg(const op_request *request)
{
    return op_table[request->op].family == TN_FAMILY_ARG_REDUCE;
}

static tn_status reduced_axes(op_request *request, uint32_t *mask)
{
    int32_t rank = input_view(request, 0)->rank;
    if (!is_arg(request)) {
        return axes_check(&request->args.axes, rank, mask);
    }
    TRY(axis_check(&request->args.axis, rank ? rank : 1));
    *mask = 1U << request->args.axis;
    return TN_OK;
}

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    tn_op op = request->op;
    uint32_t mask = 0;
    TRY(request_take_dtype(request, 0, 1));
    TRY(reduced_axes(request, &mask));
    request->result.rank = 0;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        bool reduced = mask >> axis & 1;
        if (reduced && x->dims[axis] == 0 &&
            (op == TN_OP_MAX || op == TN_OP_MIN || is_arg(request))) {
            return fail(TN_ERR_SHAPE, "expected at least one element along axis %d, got shape %s",
                        axis, SHAPE_TEXT(*x));
        }
        if (!reduced || request->args.keepdims) {
            request->result.dims[request->result.rank++] = reduced ? 1 : x->dims[axis];
        }
    }
    if (is_arg(request)) {
        request->result_dtype = TN_I64;
    } else if (op == TN_OP_ANY || op == TN_OP_ALL) {
        request->result_dtype = TN_BOOL;
    } else if (op == TN_OP_SUM || op == TN_OP_PROD) {
        request->result_dtype = dtype_of_sum(x->dtype);
    }
    return TN_OK;
}

static tn_status when_empty(op_request *request)
{
    switch (request->op) {
    case TN_OP_PROD:
    case TN_OP_ALL:
        return request_fill(request, TN_INT(1));
    case TN_OP_MEAN:
    case TN_OP_VAR:
        return request_fill(request, TN_FLOAT(NAN));
    default:
        return request_fill(request, TN_INT(0));
    }
}

/* The reduced axes gather where the last of them is, which moves nothing if they are adjacent. */
static tn_status lower(launch *to)
{
    tn_operand x = *input_view(to->request, 0);
    uint32_t mask = 0;
    TRY(reduced_axes(to->request, &mask));
    int32_t last = x.rank - 1;
    while (last >= 0 && (!(mask >> last & 1) || x.dims[last] == 1)) {
        last--;
    }
    last = last < 0 ? x.rank - 1 : last;
    int32_t order[TN_MAX_RANK];
    int32_t placed = 0;
    int64_t sizes[3] = {1, 1, 1};
    for (int32_t part = 0; part < 3; part++) {
        for (int32_t axis = 0; axis < x.rank; axis++) {
            if (part == (axis > last ? 2 : (int32_t)(mask >> axis & 1))) {
                order[placed++] = axis;
                sizes[part] *= x.dims[axis];
            }
        }
    }
    layout_permute(&x, order);
    TRY(launch_input(to, &x, 3, sizes));
    return launch_outputs(to, DIMS(sizes[0], 1, sizes[2]));
}

const op_family reduce_family = {.infer = infer, .lower = lower, .when_empty = when_empty};
const op_family arg_reduce_family = {.infer = infer, .lower = lower};

static tn_tensor *reduce(tn_op op, const tn_tensor *x, const tn_list *axes, bool keepdims,
                         double correction)
{
    return op_result(&(op_request){
        .op = op,
        INPUTS(x),
        .args = {.axes = *axes, .keepdims = keepdims, .attrs.correction = correction}});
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
    return op_result(
        &(op_request){.op = TN_OP_ARGMAX, INPUTS(x), .args = {.axis = axis, .keepdims = keepdims}});
}

tn_tensor *tn_argmin(const tn_tensor *x, int axis, bool keepdims)
{
    return op_result(
        &(op_request){.op = TN_OP_ARGMIN, INPUTS(x), .args = {.axis = axis, .keepdims = keepdims}});
}
