#include "ops/compose/grid_sample.h"
#include "base/shape.h"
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

static tn_tensor *times(const tn_tensor *x, double factor)
{
    return tn_mul_scalar(x, TN_FLOAT(factor));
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

/* `coordinates` is [batch, 1, 1, points]. */
static tap_set taps_along(const op_request *request, const tn_tensor *coordinates, int64_t size)
{
    const tn_attrs *attrs = &request->args->attrs;
    bool corners = attrs->coordinates == TN_COORDINATES_CORNERS;
    tn_tensor *places =
        plus(times(plus(coordinates, 1), (double)(size - corners) / 2), corners ? 0 : -0.5);
    if (attrs->interpolation == TN_INTERPOLATION_NEAREST) {
        return (tap_set){indices_within(attrs, rounded(places), size), NULL};
    }
    int64_t taps = filters[attrs->interpolation].taps;
    const tn_shape column = TN_SHAPE(taps, 1);
    tn_tensor *before = tn_floor(places);
    tn_tensor *distance = tn_sub(places, before);
    tn_tensor *weights = NULL;
    for (int64_t i = 0; i < taps; i++) {
        tn_tensor *power = table_of_reals(request, filters[attrs->interpolation].powers[i], column);
        weights = i == 0 ? power : tn_add(tn_mul(weights, distance), power);
    }
    tn_tensor *offsets = table_of_reals(request, filters[attrs->interpolation].offsets, column);
    return (tap_set){indices_within(attrs, tn_add(before, offsets), size), weights};
}

/* Each tap so far is combined with each of the next axis. */
static tn_tensor *crossed(const tn_tensor *so_far, const tn_tensor *next,
                          tn_tensor *(*combine)(const tn_tensor *a, const tn_tensor *b))
{
    tn_tensor *all = combine(tn_transpose(so_far, 1, 2), next);
    const int64_t *dims = all ? all->view.dims : NULL;
    return all ? tn_reshape(all, TN_SHAPE(dims[0], 1, dims[1] * dims[2], dims[3])) : NULL;
}

tn_tensor *grid_sample_by_gather(const op_request *request)
{
    const tn_attrs *attrs = &request->args->attrs;
    const tn_operand *x = input_view(request, 0), *given = input_view(request, 1);
    bool weighs = attrs->interpolation != TN_INTERPOLATION_NEAREST;
    int64_t batch = x->dims[0], points = shape_product(given->dims, 1, given->rank - 1);
    int64_t margin = attrs->border == TN_BORDER_CONSTANT, plane = 1, taps = 1;
    tn_tensor *grid =
        tn_transpose(tn_reshape(request->inputs[1], TN_SHAPE(batch, 1, points, x->rank - 2)), 2, 3);
    tn_list margins = {.count = x->rank};
    tap_set all = {0};
    for (int32_t axis = 2; axis < x->rank; axis++) {
        int64_t size = x->dims[axis] + 2 * margin;
        tap_set own = taps_along(request, tn_slice(grid, 2, x->rank - 1 - axis, x->rank - axis, 1),
                                 x->dims[axis]);
        if (axis > 2) {
            own.indices = crossed(tn_mul_scalar(all.indices, TN_INT(size)), own.indices, tn_add);
            own.weights = weighs ? crossed(all.weights, own.weights, tn_mul) : NULL;
        }
        all = own;
        margins.values[axis] = margin;
        plane *= size;
        taps *= filters[attrs->interpolation].taps;
    }
    const tn_tensor *planes =
        margin ? tn_pad(request->inputs[0], margins, margins, TN_INT(0)) : request->inputs[0];
    tn_tensor *picked = tn_gather(tn_reshape(planes, TN_SHAPE(batch, x->dims[1], plane)),
                                  tn_reshape(all.indices, TN_SHAPE(batch, 1, taps * points)), 2);
    if (weighs) {
        picked = tn_reshape(picked, TN_SHAPE(batch, x->dims[1], taps, points));
        picked = tn_sum(tn_mul(picked, all.weights), TN_AXES(2), false);
    }
    return tn_reshape(picked, request->results[0].shape);
}
