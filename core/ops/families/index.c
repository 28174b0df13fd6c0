/* Reading and writing by index: TAKE with one list for every line, GATHER with one per line. */
#include "base/dtype.h"
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/family.h"
#include "ops/run/dispatch.h"
#include "ops/run/indices.h"
#include "tensor/copy/copy.h"

#include <tenon/ops.h>

static bool writes(const op_request *request)
{
    return request->op == TN_OP_INDEX_ADD || request->op == TN_OP_SCATTER;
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
        for (int32_t i = 0; axis == request->args.axis && i < indices->rank; i++) {
            shape->dims[shape->rank++] = indices->dims[i];
        }
        if (axis != request->args.axis) {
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
    shape->dims[request->args.axis] =
        indices->rank == x->rank ? indices->dims[request->args.axis] : 0;
    tn_shape own = *shape;
    if (indices->rank != x->rank || !shape_broadcast(shape, indices->rank, indices->dims) ||
        (writes(request) && !shape_equal(own.rank, own.dims, shape->rank, shape->dims))) {
        return fail(
            TN_ERR_SHAPE,
            "expected indices of x's rank that broadcast to %s on every axis but %d, got %s",
            SHAPE_TEXT(*x), (int)request->args.axis, SHAPE_TEXT(*indices));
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
    TRY(request_take_dtype(request, 0, 1));
    TRY(indices_check_dtype(request));
    TRY(axis_check(&request->args.axis, x->rank));
    TRY(picked_shape(request, &request->result));
    if (!writes(request)) {
        return TN_OK;
    }
    tn_operand values = *input_view(request, 2);
    if (values.dtype != x->dtype) {
        return dtype_mismatch(x->dtype, values.dtype);
    }
    if (request->args.attrs.add && !dtype_in(x->dtype, TN_DTYPES_NUMERIC)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE, "expected an arithmetic dtype to add in, got %s",
                    tn_dtype_name(x->dtype));
    }
    if (!layout_broadcast(&values, request->result.rank, request->result.dims)) {
        return fail(TN_ERR_SHAPE, "expected values that broadcast to %s, got %s",
                    SHAPE_TEXT(request->result), SHAPE_TEXT(values));
    }
    request_set_shape(request, x->rank, x->dims);
    return TN_OK;
}

static tn_status when_empty(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    TRY(indices_check_range(request, x->dims[request->args.axis]));
    return writes(request) ? request_give(request, tensor_copy_of(request->device, x))
                           : request_allocate(request);
}

static tn_status lower(launch *to)
{
    const op_request *request = to->request;
    int64_t axis = request->args.axis;
    bool take = op_table[request->op].family == TN_FAMILY_TAKE;
    tn_operand x = *input_view(request, 0);
    tn_shape picked;
    TRY(picked_shape(request, &picked));
    const tn_tensor *wide = indices_as_i64(request, x.dims[axis]);
    if (!wide) {
        return failed();
    }
    tn_operand indices = wide->view;
    int64_t picks = take ? indices.count : indices.dims[axis];
    if (!take) {
        int64_t count = 0;
        tn_shape lines = picked;
        lines.dims[axis] = x.dims[axis];
        TRY(shape_check(lines.rank, lines.dims, &count));
        layout_broadcast(&x, lines.rank, lines.dims);
        layout_broadcast(&indices, picked.rank, picked.dims);
    }
    axis_split sizes = split_at(&x, axis);
    const int64_t whole[] = {sizes.outer, sizes.length, sizes.inner};
    const int64_t part[] = {sizes.outer, picks, sizes.inner};
    TRY(launch_input(to, &x, 3, whole));
    TRY(take ? launch_input(to, &indices, DIMS(picks)) : launch_input(to, &indices, 3, part));
    if (writes(request)) {
        tn_operand values = *input_view(request, 2);
        layout_broadcast(&values, picked.rank, picked.dims);
        TRY(launch_input(to, &values, 3, part));
    }
    return launch_outputs(to, 3, writes(request) ? whole : part);
}

const op_family take_family = {.infer = infer, .lower = lower, .when_empty = when_empty};
const op_family gather_family = {.infer = infer, .lower = lower, .when_empty = when_empty};

tn_tensor *tn_take(const tn_tensor *x, const tn_tensor *indices, int axis)
{
    return op_result(&(op_request){.op = TN_OP_TAKE, INPUTS(x, indices), .args.axis = axis});
}

tn_tensor *tn_gather(const tn_tensor *x, const tn_tensor *indices, int axis)
{
    return op_result(&(op_request){.op = TN_OP_GATHER, INPUTS(x, indices), .args.axis = axis});
}

tn_tensor *tn_scatter(const tn_tensor *x, const tn_tensor *indices, const tn_tensor *values,
                      int axis, bool add)
{
    return op_result(&(op_request){
        .op = TN_OP_SCATTER, INPUTS(x, indices, values), .args = {.axis = axis, .attrs.add = add}});
}

tn_tensor *tn_index_add(const tn_tensor *x, const tn_tensor *indices, const tn_tensor *values,
                        int axis)
{
    return op_result(
        &(op_request){.op = TN_OP_INDEX_ADD, INPUTS(x, indices, values), .args.axis = axis});
}
