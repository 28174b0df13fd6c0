#include "ops/compose/grid_sample.h"
#include "base/shape.h"
#include "ops/compose/gradients/shares.h"
#include "ops/compose/operands.h"
#include "ops/compose/tables.h"

#include <tenon/ops.h>

/* A filter's taps lie at these distances from the element before a point. Their weights are
 * polynomials of the point's own distance from that element, with the highest power first. */
static const struct {
    int64_t taps;
    double offsets[4], powers[4][4];
} filters[] = {
    [TN_INTERPOLATION_NEAREST] = {1, {0}, {{1}}},
    [TN_INTERPOLATION_LINEAR] = {2, {0, 1}, {{-1, 1}, {1, 0}}},
    [TN_INTERPOLATION_CUBIC] =
        {4,
         {-1, 0, 1, 2},
         {{-0.75, 1.25, -1.25, 0.75}, {1.5, -2.25, 1.5, -0.75}, {-0.75, 0, 0.75, 0}, {0, 1, 0, 0}}},
};

static tn_tensor *plus(const tn_tensor *x, double term)
{
    return term == 0 ? tn_clone(x) : tn_add_scalar(x, TN_FLOAT(term));
}

/* Halves go to the even side. More devices have `floor` than `round`. */
static tn_tensor *rounded(const tn_tensor *x)
{
    tn_tensor *up = tn_floor(plus(x, 0.5));
    tn_tensor *is_tie = tn_floor(plus(tn_sub(up, x), 0.5));
    tn_tensor *is_odd = tn_sub(up, times(tn_floor(times(up, 0.5)), 2));
    return tn_sub(up, tn_mul(is_tie, is_odd));
}

/* The i64 indices of taps, in an axis that has a zero at each end if its border is constant. */
static tn_tensor *indices_within(const tn_attrs *attrs, const tn_tensor *taps, int64_t size)
{
    double half = attrs->coordinates == TN_COORDINATES_CORNERS ? 0 : 0.5;
    double period = 2 * ((double)size - 1 + 2 * half);
    if (attrs->border == TN_BORDER_CONSTANT) {
        taps = plus(taps, 1);
        size += 2;
    } else if (attrs->border == TN_BORDER_REFLECT && size > 1) {
        taps = plus(taps, half);
        tn_tensor *periods = tn_floor(plus(times(taps, 1 / period), 0.5));
        taps = plus(tn_abs(tn_sub(taps, times(periods, period))), -half);
    }
    return tn_clip(tn_cast(taps, TN_I64), TN_INT(0), TN_INT(size - 1));
}

typedef struct tap_set {
    tn_tensor *indices, *weights; /* both [batch, 1, taps, points] */
} tap_set;

/* `coordinates` is [batch, 1, 1, points]. With `slopes` the weights are their derivatives. */
static tap_set taps_along(const tn_attrs *attrs, const tn_tensor *coordinates, int64_t size,
                          bool slopes)
{
    bool corners = attrs->coordinates == TN_COORDINATES_CORNERS;
    double scale = (double)(size - corners) / 2;
    tn_tensor *places = plus(times(plus(coordinates, 1), scale), corners ? 0 : -0.5);
    if (attrs->interpolation == TN_INTERPOLATION_NEAREST) {
        return (tap_set){indices_within(attrs, rounded(places), size), NULL};
    }
    int64_t taps = filters[attrs->interpolation].taps;
    const tn_shape column = TN_SHAPE(taps, 1);
    tn_tensor *before = tn_floor(places);
    tn_tensor *distance = tn_sub(places, before);
    tn_tensor *weights = NULL;
    for (int64_t i = 0; i < taps - slopes; i++) {
        tn_tensor *power = table_of_reals(places, filters[attrs->interpolation].powers[i], column);
        power = slopes ? times(power, (double)(taps - 1 - i) * scale) : power;
        weights = i == 0 ? power : tn_add(tn_mul(weights, distance), power);
    }
    tn_tensor *offsets = table_of_reals(places, filters[attrs->interpolation].offsets, column);
    tn_tensor *indices = indices_within(attrs, tn_add(before, offsets), size);
    return (tap_set){indices, indices ? tn_broadcast_to(weights, tn_tensor_shape(indices)) : NULL};
}

/* Each tap so far is combined with each of the next axis. */
static tn_tensor *crossed(const tn_tensor *so_far, const tn_tensor *next,
                          tn_tensor *(*combine)(const tn_tensor *a, const tn_tensor *b))
{
    tn_tensor *all = combine(tn_transpose(so_far, 1, 2), next);
    const int64_t *dims = all ? all->view.dims : NULL;
    return all ? tn_reshape(all, TN_SHAPE(dims[0], 1, dims[1] * dims[2], dims[3])) : NULL;
}

static int64_t margin_of(const grid_call *call)
{
    return call->attrs->border == TN_BORDER_CONSTANT;
}

static bool weighs(const grid_call *call)
{
    return call->attrs->interpolation != TN_INTERPOLATION_NEAREST;
}

int64_t grid_sample_taps(const grid_call *call)
{
    return INT64_C(1) << call->attrs->interpolation * (call->shape.rank - 2);
}

/* The weights are derived by the coordinate along `sloped_axis`, unless that is 0. */
static tap_set all_taps(const grid_call *call, int32_t sloped_axis)
{
    const tn_shape *x = &call->shape;
    tn_tensor *grid = tn_unsqueeze(transposed(call->grid), TN_AXES(1));
    tap_set all = {0};
    for (int32_t axis = 2; axis < x->rank; axis++) {
        tn_scalar size = TN_INT(x->dims[axis] + 2 * margin_of(call));
        tap_set own =
            taps_along(call->attrs, tn_slice(grid, 2, x->rank - 1 - axis, x->rank - axis, 1),
                       x->dims[axis], axis == sloped_axis);
        if (axis > 2) {
            own.indices = crossed(tn_mul_scalar(all.indices, size), own.indices, tn_add);
            own.weights = weighs(call) ? crossed(all.weights, own.weights, tn_mul) : NULL;
        }
        all = own;
    }
    return all;
}

/* The shape of x with the zeros of a constant border. */
static tn_shape bordered_shape(const grid_call *call)
{
    tn_shape shape = call->shape;
    for (int32_t axis = 2; axis < shape.rank; axis++) {
        shape.dims[axis] += 2 * margin_of(call);
    }
    return shape;
}

/* With all the axes after the first two as one. */
static tn_tensor *as_lines(const tn_tensor *x)
{
    const int64_t *dims = x ? x->view.dims : NULL;
    return x ? tn_reshape(x, TN_SHAPE(dims[0], dims[1], shape_product(dims, 2, x->view.rank)))
             : NULL;
}

/* The elements of x at these taps, as [batch, channels, taps, points]. */
static tn_tensor *pick(const grid_call *call, const tn_tensor *indices)
{
    if (!indices) {
        return NULL;
    }
    tn_list margins = {call->shape.rank, {0, 0, 1, 1, 1}};
    const tn_tensor *x = margin_of(call) ? tn_pad(call->x, margins, margins, TN_INT(0)) : call->x;
    tn_shape shape = tn_tensor_shape(indices);
    shape.dims[1] = call->shape.dims[1];
    return tn_reshape(tn_gather(as_lines(x), as_lines(indices), 2), shape);
}

tn_tensor *grid_sample_by_gather(const op_request *request)
{
    const tn_operand *grid = input_view(request, 1);
    tn_shape points = TN_SHAPE(grid->dims[0], shape_product(grid->dims, 1, grid->rank - 1),
                               grid->dims[grid->rank - 1]);
    const grid_call call = {&request->args->attrs, request->inputs[0],
                            tn_reshape(request->inputs[1], points),
                            tn_tensor_shape(request->inputs[0])};
    tap_set taps = all_taps(&call, 0);
    tn_tensor *picked = pick(&call, taps.indices);
    if (weighs(&call)) {
        picked = tn_sum(tn_mul(picked, taps.weights), TN_AXES(2), false);
    }
    return tn_reshape(picked, request->results[0].shape);
}

tn_tensor *grid_sample_input_gradient(const grid_call *call, const tn_tensor *g)
{
    tap_set taps = all_taps(call, 0);
    tn_shape bordered = bordered_shape(call);
    const tn_tensor *shares = weighs(call) ? tn_mul(tn_unsqueeze(g, TN_AXES(2)), taps.weights) : g;
    tn_tensor *zeros = as_lines(tn_broadcast_to(constant_like(g, 0), bordered));
    tn_tensor *total =
        tn_reshape(tn_scatter(zeros, as_lines(taps.indices), as_lines(shares), 2, true), bordered);
    for (int32_t axis = 2; axis < bordered.rank && margin_of(call); axis++) {
        total = tn_slice(total, axis, 1, -1, 1);
    }
    return total;
}

tn_tensor *grid_sample_grid_gradient(const grid_call *call, const tn_tensor *g)
{
    const tn_tensor *columns[3] = {0};
    tn_tensor *of_weights = NULL;
    int32_t count = call->shape.rank - 2;
    for (int32_t i = 0; i < count; i++) {
        tap_set taps = all_taps(call, call->shape.rank - 1 - i);
        if (i == 0) {
            tn_tensor *terms = tn_mul(pick(call, taps.indices), tn_unsqueeze(g, TN_AXES(2)));
            of_weights = tn_sum(terms, TN_AXES(1), true);
        }
        columns[i] = tn_sum(tn_mul(of_weights, taps.weights), TN_AXES(1, 2), false);
    }
    return tn_stack(columns, count, 2);
}
