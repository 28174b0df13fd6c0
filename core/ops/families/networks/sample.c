/* resize and grid_sample, which read between elements. */
#include "base/shape.h"
#include "ops/families/checks.h"

#include <inttypes.h>
#include <math.h>

/* A filter's width follows the scale, so this bounds the number of all taps. */
enum { MOST_SPAN_FOR_ANTIALIAS = 4 };

static tn_status check_resized_axis(const tn_attrs *attrs, int side, int64_t from, int64_t to)
{
    double scale = attrs->scales[side];
    if (to < 0 || (from == 0 && to > 0)) {
        return fail(TN_ERR_SHAPE, "an axis of size %" PRId64 " cannot be resized to %" PRId64, from,
                    to);
    }
    if (!(scale >= 0) || isinf(scale) || !isfinite(attrs->shifts[side])) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a finite scale of 0 or more and a finite shift, got %g and %g", scale,
                    attrs->shifts[side]);
    }
    if (attrs->antialias && scale > 0 &&
        (double)to > MOST_SPAN_FOR_ANTIALIAS * scale * (double)from) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a scale that suits the sizes %" PRId64 " and %" PRId64
                    " for antialias, got %g",
                    from, to, scale);
    }
    return TN_OK;
}

static tn_status infer_resize(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    tn_attrs *attrs = &request->args->attrs;
    const tn_list *size = &request->args->axes;
    TRY(rule_take_dtype(request, 0, 1));
    TRY(rule_check_choices(request));
    if (size->count < 1 || size->count > 2 || size->count > x->rank) {
        return fail(TN_ERR_SHAPE,
                    "expected a size for the last one or two axes of %s, got %d sizes",
                    SHAPE_TEXT(*x), size->count < 0 ? 0 : size->count);
    }
    if (!isfinite(attrs->alpha)) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a finite alpha, got %g", attrs->alpha);
    }
    if (size->count == 1) {
        attrs->scales[0] = attrs->shifts[0] = 0;
    }
    int64_t *dims = rule_set_shape_of(request, x)->dims + x->rank - size->count;
    for (int32_t i = 0; i < size->count; i++) {
        TRY(check_resized_axis(attrs, i + 2 - size->count, dims[i], size->values[i]));
        dims[i] = size->values[i];
    }
    return TN_OK;
}

static tn_status plan_resize(const op_request *request, op_plan *to)
{
    const tn_operand *x = input_view(request, 0);
    const tn_list *size = &request->args->axes;
    bool is_image = size->count == 2;
    int64_t planes = shape_product(x->dims, 0, x->rank - size->count);
    plan_input(to, x, DIMS(planes, is_image ? x->dims[x->rank - 2] : 1, x->dims[x->rank - 1]));
    plan_outputs(to, request, DIMS(planes, is_image ? size->values[0] : 1, size->values[is_image]));
    return TN_OK;
}

static bool split_resize(const op_request *request, int32_t axis, int32_t *along)
{
    along[0] = axis;
    return axis < input_view(request, 0)->rank - request->args->axes.count;
}

static tn_status infer_grid_sample(op_request *request)
{
    const tn_operand *x = input_view(request, 0);
    const tn_operand *grid = input_view(request, 1);
    const tn_attrs *attrs = &request->args->attrs;
    TRY(rule_take_dtype(request, 0, 2));
    TRY(rule_check_choices(request));
    if (attrs->coordinates == TN_COORDINATES_ASYMMETRIC || attrs->border == TN_BORDER_WRAP) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected the coordinates half_pixel or corners, and "
                                             "the border constant, edge or reflect");
    }
    if (x->rank < 3 || x->rank > 5 || shape_product(x->dims, 2, x->rank) == 0) {
        return fail(TN_ERR_SHAPE, "expected x as [batch, channels, 1 to 3 sizes above 0], got %s",
                    SHAPE_TEXT(*x));
    }
    if (grid->rank < 2 || grid->dims[0] != x->dims[0] ||
        grid->dims[grid->rank - 1] != x->rank - 2) {
        return fail(TN_ERR_SHAPE, "expected a grid of shape [%" PRId64 ", ..., %d], got %s",
                    x->dims[0], x->rank - 2, SHAPE_TEXT(*grid));
    }
    tn_shape *shape = rule_set_shape(request, 2, x->dims);
    for (int32_t axis = 1; axis < grid->rank - 1; axis++) {
        shape->dims[shape->rank++] = grid->dims[axis];
    }
    return TN_OK;
}

static tn_status plan_grid_sample(const op_request *request, op_plan *to)
{
    const tn_operand *x = input_view(request, 0);
    const tn_operand *grid = input_view(request, 1);
    int64_t points = shape_product(grid->dims, 1, grid->rank - 1);
    plan_input(to, x, x->rank, x->dims);
    plan_input(to, grid, DIMS(x->dims[0], points, x->rank - 2));
    plan_outputs(to, request, DIMS(x->dims[0], x->dims[1], points));
    return TN_OK;
}

static bool split_grid_sample(const op_request *request, int32_t axis, int32_t *along)
{
    (void)request;
    along[0] = axis < 2 ? axis : SPLIT_WHOLE;
    along[1] = axis == 0 ? 0 : axis == 1 ? SPLIT_WHOLE : axis - 1;
    return true;
}

const op_family resize_family = {infer_resize, plan_resize, split_resize};
const op_family grid_sample_family = {infer_grid_sample, plan_grid_sample, split_grid_sample};
