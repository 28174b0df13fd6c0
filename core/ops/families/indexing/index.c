/* Reading and writing by index: TAKE with one list for every line, GATHER with one per line. */
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/families/checks.h"

/* index_add and scatter put their third input into a copy of x. */
static bool writes(const op_request *request)
{
    return request->input_count == 3;
}

/* What take gives: the axis is replaced by the shape of the indices. */
static tn_status taken_shape(const op_request *request, tn_shape *shape)
{
    const tn_operand *x = input_view(request, 0);
    const tn_operand *indices = input_view(request, 1);
    if (x->rank - 1 + indices->rank > TN_MAX_RANK) {
        return fail(TN_ERR_SHAPE, "expected a result of rank %d or less, got %s indexed by %s",
                    TN_MAX_RANK, SHAPE_TEXT(*x), SHAPE_TEXT(*indices));
    }
    shape->rank = 0;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        for (int32_t i = 0; axis == request->args->axis && i < indices->rank; i++) {
            shape->dims[shape->rank++] = indices->dims[i];
        }
        if (axis != request->args->axis) {
            shape->dims[shape->rank++] = x->dims[axis];
        }
    }
    return TN_OK;
}

/* What gather gives: x and the indices broadcast on the other axes. scatter cannot grow x. */
static tn_status gathered_shape(const op_request *request, tn_shape *shape)
{
    const tn_operand *x = input_view(request, 0);
    const tn_operand *indices = input_view(request, 1);
    *shape = tn_shape_make(x->rank, x->dims);
    shape->dims[request->args->axis] =
        indices->rank == x->rank ? indices->dims[request->args->axis] : 0;
    tn_shape own = *shape;
    if (indices->rank != x->rank || !shape_broadcast(shape, indices->rank, indices->dims) ||
        (writes(request) && !shape_equal(own.rank, own.dims, shape->rank, shape->dims))) {
        return fail(
            TN_ERR_SHAPE,
            "expected indices of x's rank that broadcast to %s on every axis but %d, got %s",
            SHAPE_TEXT(*x), (int)request->args->axis, SHAPE_TEXT(*indices));
    }
    return TN_OK;
}

/* The shape of the elements that the indices pick. */
static tn_status picked_shape(const op_request *request, tn_shape *shape)
{
    int64_t count = 0;
    bool take = op_table[request->op].family == TN_FAMILY_TAKE;
    TRY(take ? taken_shape(request, shape) : gathered_shape(request, shape));
    return shape_check(shape->rank, shape->dims, &count);
}

static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    TRY(rule_take_dtype(request, 0, 1));
    TRY(rule_check_ints(request, "the indices"));
    TRY(axis_check(&request->args->axis, x->rank));
    TRY(picked_shape(request, &request->results[0].shape));
    if (!writes(request)) {
        return TN_OK;
    }
    tn_operand values = *input_view(request, 2);
    if (input_dtype(request, 2) != request->dtype) {
        return dtype_mismatch(request->dtype, input_dtype(request, 2));
    }
    if (request->args->attrs.add && !dtype_in(request->dtype, TN_DTYPES_NUMERIC)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE, "expected an arithmetic dtype to add in, got %s",
                    tn_dtype_name(x->dtype));
    }
    if (!layout_broadcast(&values, request->results[0].shape.rank,
                          request->results[0].shape.dims)) {
        return fail(TN_ERR_SHAPE, "expected values that broadcast to %s, got %s",
                    SHAPE_TEXT(request->results[0].shape), SHAPE_TEXT(values));
    }
    rule_set_shape_of(request, x);
    return TN_OK;
}

/* The indices are i64 by now. */
static tn_status plan(const op_request *request, op_plan *to)
{
    int64_t axis = request->args->axis;
    bool take = op_table[request->op].family == TN_FAMILY_TAKE;
    tn_operand x = *input_view(request, 0);
    tn_shape picked;
    TRY(picked_shape(request, &picked));
    tn_operand indices = *input_view(request, 1);
    int64_t picks = take ? indices.count : indices.dims[axis];
    if (!take) {
        int64_t count = 0;
        tn_shape lines = picked;
        lines.dims[axis] = x.dims[axis];
        TRY(shape_check(lines.rank, lines.dims, &count));
        layout_broadcast(&x, lines.rank, lines.dims);
        layout_broadcast(&indices, picked.rank, picked.dims);
    }
    axis_sizes sizes = sizes_around(&x, axis);
    const int64_t whole[] = {sizes.outer, sizes.length, sizes.inner};
    const int64_t part[] = {sizes.outer, picks, sizes.inner};
    plan_input(to, &x, 3, whole);
    plan_input(to, &indices, take ? 1 : 3, take ? &picks : part);
    if (writes(request)) {
        tn_operand values = *input_view(request, 2);
        layout_broadcast(&values, picked.rank, picked.dims);
        plan_input(to, &values, 3, part);
    }
    plan_outputs(to, request, 3, writes(request) ? whole : part);
    return TN_OK;
}

static bool split_take(const op_request *request, int32_t axis, int32_t *along)
{
    int32_t indexed = (int32_t)request->args->axis;
    int32_t added = input_view(request, 1)->rank - 1; /* axes, in the place of the indexed one */
    if (writes(request)) {
        along[0] = axis;
        along[2] = split_broadcast(input_view(request, 2), input_view(request, 0)->rank + added,
                                   axis < indexed ? axis : axis + added);
        return axis != indexed;
    }
    if (axis >= indexed && axis <= indexed + added) {
        along[1] = axis - indexed;
    } else {
        along[0] = axis < indexed ? axis : axis - added;
    }
    return true;
}

static bool split_gather(const op_request *request, int32_t axis, int32_t *along)
{
    bool indexed = axis == request->args->axis;
    for (int32_t i = indexed; i < request->input_count; i++) {
        along[i] = split_broadcast(input_view(request, i), input_view(request, 0)->rank, axis);
    }
    return !(indexed && writes(request));
}

const op_family take_family = {infer, plan, split_take};
const op_family gather_family = {infer, plan, split_gather};
