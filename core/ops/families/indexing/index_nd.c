/* gather_nd and scatter_nd, in which a tuple of indices picks a slice of x. */
#include "ops/families/indexing/index_nd.h"
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/families/checks.h"

#include <inttypes.h>

indexed_axes indexed_axes_of(const op_request *request)
{
    const tn_operand *indices = input_view(request, 1);
    int32_t first = request->op == TN_OP_GATHER_ND ? (int32_t)request->args->axis : 0;
    return (indexed_axes){first, first + (int32_t)indices->dims[indices->rank - 1]};
}

tn_shape index_nd_picked_shape(const op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    const tn_operand *indices = input_view(request, 1);
    tn_shape shape = tn_shape_make(indices->rank - 1, indices->dims);
    for (int32_t axis = indexed_axes_of(request).end; axis < x->rank; axis++) {
        shape.dims[shape.rank++] = x->dims[axis];
    }
    return shape;
}

static tn_status check_tuples(const op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    const tn_operand *indices = input_view(request, 1);
    int64_t batch = request->op == TN_OP_GATHER_ND ? request->args->axis : 0;
    int64_t length = indices->rank ? indices->dims[indices->rank - 1] : 0;
    if (batch < 0 || batch >= indices->rank || length < 1 || length > x->rank - batch ||
        !shape_equal((int32_t)batch, x->dims, (int32_t)batch, indices->dims)) {
        return fail(TN_ERR_SHAPE,
                    "expected indices that share %" PRId64 " batch axes with x %s, and end in an "
                    "axis with an index for one or more of its other axes, got %s",
                    batch, SHAPE_TEXT(*x), SHAPE_TEXT(*indices));
    }
    if (indices->rank - 1 + x->rank - batch - length > TN_MAX_RANK) {
        return fail(TN_ERR_SHAPE, "expected to pick a rank of %d or less, got %s indexed by %s",
                    TN_MAX_RANK, SHAPE_TEXT(*x), SHAPE_TEXT(*indices));
    }
    return TN_OK;
}

static tn_status check_values(const op_request *request, const tn_shape *picked)
{
    int64_t reduction = request->args->attrs.reduction;
    tn_operand values = *input_view(request, 2);
    TRY(rule_check_choices(request));
    if (input_dtype(request, 2) != request->dtype) {
        return dtype_mismatch(request->dtype, input_dtype(request, 2));
    }
    bool orders = reduction == TN_REDUCTION_MAX || reduction == TN_REDUCTION_MIN;
    if (reduction && !dtype_in(request->dtype, orders ? TN_DTYPES_ORDERED : TN_DTYPES_NUMERIC)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE, "expected an arithmetic dtype to reduce in, got %s",
                    tn_dtype_name(request->dtype));
    }
    return layout_broadcast(&values, picked->rank, picked->dims)
               ? TN_OK
               : fail(TN_ERR_SHAPE, "expected values that broadcast to %s, got %s",
                      SHAPE_TEXT(*picked), SHAPE_TEXT(values));
}

static tn_status infer(op_request *request)
{
    TRY(rule_take_dtype(request, 0, 1));
    TRY(rule_check_ints(request, "the indices"));
    TRY(check_tuples(request));
    tn_shape picked = request->results[0].shape = index_nd_picked_shape(request);
    if (request->op == TN_OP_GATHER_ND) {
        return TN_OK;
    }
    TRY(shape_check(picked.rank, picked.dims, &(int64_t){0}));
    rule_set_shape_of(request, input_view(request, 0));
    return check_values(request, &picked);
}

static tn_status plan(const op_request *request, op_plan *to)
{
    const tn_operand *x = input_view(request, 0);
    const tn_operand *indices = input_view(request, 1);
    indexed_axes axes = indexed_axes_of(request);
    int32_t length = axes.end - axes.first;
    if (length + 2 > TN_MAX_RANK) {
        return TN_DECLINED;
    }
    int64_t batch = shape_product(x->dims, 0, axes.first);
    int64_t tuples = indices->count / batch / length;
    int64_t inner = shape_product(x->dims, axes.end, x->rank);
    int64_t dims[TN_MAX_RANK] = {batch};
    for (int32_t i = 0; i <= length; i++) {
        dims[1 + i] = i < length ? x->dims[axes.first + i] : inner;
    }
    if (request->op == TN_OP_GATHER_ND) {
        plan_input(to, x, length + 2, dims);
        plan_input(to, indices, DIMS(batch, tuples, length));
        plan_outputs(to, request, DIMS(batch, tuples, inner));
        return TN_OK;
    }
    tn_shape picked = index_nd_picked_shape(request);
    tn_operand values = *input_view(request, 2);
    layout_broadcast(&values, picked.rank, picked.dims);
    plan_input(to, x, length + 1, dims + 1);
    plan_input(to, indices, DIMS(tuples, length));
    plan_input(to, &values, DIMS(tuples, inner));
    plan_outputs(to, request, length + 1, dims + 1);
    return TN_OK;
}

static bool split(const op_request *request, int32_t axis, int32_t *along)
{
    indexed_axes axes = indexed_axes_of(request);
    int32_t tuple_rank = input_view(request, 1)->rank - 1;
    if (request->op == TN_OP_GATHER_ND) {
        along[0] = axis < axes.first   ? axis
                   : axis < tuple_rank ? SPLIT_WHOLE
                                       : axis - tuple_rank + axes.end;
        along[1] = axis < tuple_rank ? axis : SPLIT_WHOLE;
        return true;
    }
    along[0] = axis;
    along[2] = split_broadcast(input_view(request, 2), input_view(request, 0)->rank, axis);
    return axis >= axes.end;
}

const op_family index_nd_family = {infer, plan, split};
