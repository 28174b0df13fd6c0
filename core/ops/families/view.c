/* Ops that give another view of the same storage. */
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/family.h"
#include "ops/run/dispatch.h"
#include "tensor/copy/copy.h"

#include <inttypes.h>
#include <tenon/ops.h>

/* Each of these changes a copy of the input's view. */

static tn_status settle_shape(const tn_operand *view, tn_shape *shape)
{
    tn_shape known = *shape;
    int32_t open = -1;
    for (int32_t axis = 0; axis < shape->rank && axis < TN_MAX_RANK && open < 0; axis++) {
        if (shape->dims[axis] == -1) {
            open = axis;
            known.dims[axis] = 1;
        }
    }
    int64_t count = 0;
    TRY(shape_check(known.rank, known.dims, &count));
    if (open < 0 ? count != view->count : count == 0 || view->count % count != 0) {
        return fail(TN_ERR_SHAPE, "expected a shape for the %" PRId64 " elements of %s, got %s",
                    view->count, SHAPE_TEXT(*view), SHAPE_TEXT(*shape));
    }
    if (open >= 0) {
        shape->dims[open] = view->count / count;
    }
    return TN_OK;
}

/* TN_DECLINED where no view has the shape. */
static tn_status reshape(tn_operand *view, op_args *args)
{
    TRY(settle_shape(view, &args->shape));
    return layout_reshape(view, args->shape.rank, args->shape.dims) ? TN_OK : TN_DECLINED;
}

static tn_status broadcast_to(tn_operand *view, op_args *args)
{
    int64_t count = 0;
    TRY(shape_check(args->shape.rank, args->shape.dims, &count));
    if (!layout_broadcast(view, args->shape.rank, args->shape.dims)) {
        return fail(TN_ERR_SHAPE, "expected a shape that %s broadcasts to, got %s",
                    SHAPE_TEXT(*view), SHAPE_TEXT(args->shape));
    }
    return TN_OK;
}

static tn_status permute(tn_operand *view, op_args *args)
{
    uint32_t mask = 0;
    int32_t order[TN_MAX_RANK];
    TRY(axes_check(&args->axes, view->rank, &mask));
    if (args->axes.count != view->rank) {
        return fail(TN_ERR_SHAPE, "expected all %d axes of %s in some order, got %s", view->rank,
                    SHAPE_TEXT(*view), shape_format(args->axes.count, args->axes.values).text);
    }
    for (int32_t i = 0; i < view->rank; i++) {
        TRY(axis_check(&args->axes.values[i], view->rank));
        order[i] = (int32_t)args->axes.values[i];
    }
    layout_permute(view, order);
    return TN_OK;
}

static ALWAYS_INLINE void swap_axes(tn_operand *view, int64_t first, int64_t second)
{
    int64_t size = view->dims[first];
    int64_t stride = view->strides[first];
    view->dims[first] = view->dims[second];
    view->strides[first] = view->strides[second];
    view->dims[second] = size;
    view->strides[second] = stride;
}

static tn_status transpose(tn_operand *view, op_args *args)
{
    TRY(axis_check(&args->axis, view->rank));
    TRY(axis_check(&args->axis1, view->rank));
    swap_axes(view, args->axis, args->axis1);
    return TN_OK;
}

/* Python's rule. A backward slice runs from size - 1 to the place before 0. */
static int64_t clamp_bound(tn_scalar bound, int64_t size, bool backward, bool is_stop)
{
    int64_t low = backward ? -1 : 0;
    int64_t high = size + low;
    if (bound.type == TN_SCALAR_NONE) {
        return is_stop != backward ? high : low;
    }
    int64_t place = bound.integer < 0 ? bound.integer + size : bound.integer;
    return place < low ? low : place > high ? high : place;
}

static tn_status slice(tn_operand *view, op_args *args)
{
    TRY(axis_check(&args->axis, view->rank));
    const tn_scalar *given[] = {&args->start, &args->stop, &args->step};
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        if (given[i]->type != TN_SCALAR_INT && given[i]->type != TN_SCALAR_NONE) {
            return fail(TN_ERR_INVALID_ARGUMENT, "expected ints for start, stop and step, got %g",
                        given[i]->real);
        }
    }
    int64_t step = args->step.type ? args->step.integer : 1;
    if (step == 0) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a step other than 0");
    }
    int64_t start = clamp_bound(args->start, view->dims[args->axis], step < 0, false);
    int64_t distance = clamp_bound(args->stop, view->dims[args->axis], step < 0, true) - start;
    bool some = step > 0 ? distance > 0 : distance < 0;
    int64_t length = some ? (distance - (step > 0 ? 1 : -1)) / step + 1 : 0;
    layout_narrow(view, (int32_t)args->axis, start, length, step);
    return TN_OK;
}

static tn_status flip(tn_operand *view, op_args *args)
{
    uint32_t mask = 0;
    TRY(axes_check(&args->axes, view->rank, &mask));
    for (int32_t axis = 0; axis < view->rank; axis++) {
        if (mask >> axis & 1) {
            layout_narrow(view, axis, view->dims[axis] - 1, view->dims[axis], -1);
        }
    }
    return TN_OK;
}

static tn_status squeeze(tn_operand *view, op_args *args)
{
    uint32_t mask = 0;
    tn_shape kept = {0};
    TRY(axes_check(&args->axes, view->rank, &mask));
    for (int32_t axis = 0; axis < view->rank; axis++) {
        bool named = mask >> axis & 1;
        if (named && view->dims[axis] != 1 && args->axes.count >= 0) {
            return fail(TN_ERR_SHAPE, "expected size 1 along axis %d, got shape %s", axis,
                        SHAPE_TEXT(*view));
        }
        if (!named || view->dims[axis] != 1) {
            kept.dims[kept.rank++] = view->dims[axis];
        }
    }
    layout_reshape(view, kept.rank, kept.dims);
    return TN_OK;
}

static tn_status unsqueeze(tn_operand *view, op_args *args)
{
    uint32_t mask = 0;
    if (args->axes.count < 0 || args->axes.count > TN_MAX_RANK - view->rank) {
        return fail(TN_ERR_SHAPE, "expected a list of at most %d new axes for %s",
                    TN_MAX_RANK - view->rank, SHAPE_TEXT(*view));
    }
    TRY(axes_check(&args->axes, view->rank + args->axes.count, &mask));
    for (int32_t axis = 0; mask >> axis; axis++) {
        if (mask >> axis & 1) {
            layout_insert_axis(view, axis);
        }
    }
    return TN_OK;
}

static tn_status (*const rules[TN_OP_COUNT])(tn_operand *view, op_args *args) = {
    [TN_OP_RESHAPE] = reshape, [TN_OP_BROADCAST_TO] = broadcast_to, [TN_OP_PERMUTE] = permute,
    [TN_OP_SLICE] = slice,     [TN_OP_TRANSPOSE] = transpose,       [TN_OP_FLIP] = flip,
    [TN_OP_SQUEEZE] = squeeze, [TN_OP_UNSQUEEZE] = unsqueeze,
};

static tn_status make_view(op_request *request)
{
    const tn_tensor *x = request->inputs[0];
    TRY(request_take_dtype(request, 0, 1));
    TRY(request_give(request, tensor_alias(x)));
    tn_status status = rules[request->op](&request->outputs[0]->view, &request->args);
    if (status == TN_DECLINED) {
        TRY(request_give(request, x->phantom ? tensor_new_phantom(x->device, x->view.dtype,
                                                                  x->view.rank, x->view.dims)
                                             : tensor_copy_of(x->device, &x->view)));
        status = reshape(&request->outputs[0]->view, &request->args);
    }
    tensor_view_changed(request->outputs[0]);
    return status == TN_OK ? view_check_packing(&request->outputs[0]->view) : status;
}

const op_family view_family = {.direct = make_view};

static NOINLINE tn_tensor *transpose_long_way(const tn_tensor *x, int axis0, int axis1)
{
    return op_result(
        &(op_request){.op = TN_OP_TRANSPOSE, INPUTS(x), .args = {.axis = axis0, .axis1 = axis1}});
}

tn_tensor *tn_transpose(const tn_tensor *x, int axis0, int axis1)
{
    int32_t rank = x ? x->view.rank : 0;
    uint32_t first = (uint32_t)(axis0 < 0 ? axis0 + rank : axis0);
    uint32_t second = (uint32_t)(axis1 < 0 ? axis1 + rank : axis1);
    if (UNLIKELY(!x || first >= (uint32_t)rank || second >= (uint32_t)rank || x->view.bits < 8 ||
                 device_flags(x->device))) {
        return transpose_long_way(x, axis0, axis1);
    }
    tn_tensor *result = tensor_alias(x);
    if (LIKELY(result)) {
        swap_axes(&result->view, first, second);
        tensor_view_changed(result);
    }
    return named_result(result, "transpose");
}

tn_tensor *tn_reshape(const tn_tensor *x, tn_shape shape)
{
    return op_result(&(op_request){.op = TN_OP_RESHAPE, INPUTS(x), .args.shape = shape});
}

tn_tensor *tn_broadcast_to(const tn_tensor *x, tn_shape shape)
{
    return op_result(&(op_request){.op = TN_OP_BROADCAST_TO, INPUTS(x), .args.shape = shape});
}

tn_tensor *tn_slice(const tn_tensor *x, int axis, int64_t start, int64_t stop, int64_t step)
{
    return op_result(&(op_request){
        .op = TN_OP_SLICE,
        INPUTS(x),
        .args = {
            .axis = axis, .start = TN_INT(start), .stop = TN_INT(stop), .step = TN_INT(step)}});
}

#define VIEW_BY_AXES(name, OP)                                                                     \
    tn_tensor *tn_##name(const tn_tensor *x, tn_list axes)                                         \
    {                                                                                              \
        return op_result(&(op_request){.op = TN_OP_##OP, INPUTS(x), .args.axes = axes});           \
    }

VIEW_BY_AXES(permute, PERMUTE)
VIEW_BY_AXES(flip, FLIP)
VIEW_BY_AXES(squeeze, SQUEEZE)
VIEW_BY_AXES(unsqueeze, UNSQUEEZE)
