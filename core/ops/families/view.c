#include "ops/families/view.h"
#include "base/layout.h"
#include "base/shape.h"
#include "ops/families/checks.h"

#include <inttypes.h>

/* Checks the shape against the view's count, and works out its one size of -1 if it has one. */
static tn_status settle_shape(const tn_operand *view, tn_shape *shape)
{
    int32_t open = 0;
    while (open < shape->rank && open < TN_MAX_RANK && shape->dims[open] != -1) {
        open++;
    }
    bool has_open = open < shape->rank && open < TN_MAX_RANK;
    int64_t count = 0;
    if (has_open) {
        shape->dims[open] = 1;
    }
    TRY(shape_check(shape->rank, shape->dims, &count));
    bool fits = has_open ? count != 0 && view->count % count == 0 : count == view->count;
    if (has_open) {
        shape->dims[open] = fits ? view->count / count : -1;
    }
    return fits ? TN_OK
                : fail(TN_ERR_SHAPE, "expected a shape for the %" PRId64 " elements of %s, got %s",
                       view->count, SHAPE_TEXT(*view), SHAPE_TEXT(*shape));
}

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

static void swap_axes(tn_operand *view, int64_t first, int64_t second)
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

tn_status view_transform(tn_op op, tn_operand *view, op_args *args)
{
    switch (op) {
    case TN_OP_RESHAPE:
        return reshape(view, args);
    case TN_OP_BROADCAST_TO:
        return broadcast_to(view, args);
    case TN_OP_PERMUTE:
        return permute(view, args);
    case TN_OP_TRANSPOSE:
        return transpose(view, args);
    case TN_OP_SLICE:
        return slice(view, args);
    case TN_OP_FLIP:
        return flip(view, args);
    case TN_OP_SQUEEZE:
        return squeeze(view, args);
    case TN_OP_UNSQUEEZE:
        return unsqueeze(view, args);
    default:
        return fail(TN_ERR_UNSUPPORTED_OP, "it has no rule for a view");
    }
}

/* The shape does not depend on the strides, so a row-major layout stands for any. A packed tensor
 * has no other. */
static tn_status infer(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    tn_operand view;
    TRY(rule_take_dtype(request, 0, 1));
    layout_init(&view, request->dtype, x->rank, x->dims);
    TRY(view_transform(request->op, &view, request->args));
    TRY(view_check_packing(&view));
    rule_set_shape(request, view.rank, view.dims);
    return TN_OK;
}

const op_family view_family = {.infer = infer};
