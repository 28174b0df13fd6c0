#include "ops/compose/resize.h"
#include "base/shape.h"
#include "ops/compose/compose.h"
#include "ops/compose/operands.h"
#include "ops/compose/tables.h"
#include "tensor/copy/read_write.h"
#include "tensor/scope.h"

#include <math.h>
#include <stdlib.h>
#include <tenon/ops.h>

typedef struct resized_axis {
    const tn_attrs *attrs;
    int64_t from, to;
    double length; /* what `from` elements become at the scale, which need not be `to` */
    double shift, width;
    int64_t taps;
    int64_t *indices; /* both [taps, to] */
    double *weights;
} resized_axis;

static double place_of(const resized_axis *axis, int64_t index)
{
    double i = (double)index, from = (double)axis->from;
    if (axis->attrs->coordinates == TN_COORDINATES_CORNERS) {
        return (axis->length > 1 ? i * (from - 1) / (axis->length - 1) : 0) + axis->shift;
    }
    double half = axis->attrs->coordinates == TN_COORDINATES_HALF_PIXEL ? 0.5 : 0;
    return (i + half) * from / axis->length - half + axis->shift;
}

static double filter(const tn_attrs *attrs, double distance)
{
    double a = attrs->alpha;
    if (attrs->interpolation == TN_INTERPOLATION_LINEAR) {
        return fmax(1 - distance, 0);
    }
    return distance < 1   ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
           : distance < 2 ? a * (distance - 1) * (distance - 2) * (distance - 2)
                          : 0;
}

static int64_t within(const resized_axis *axis, double index)
{
    return (int64_t)fmin(fmax(index, 0), (double)(axis->from - 1));
}

static double reach_of(const resized_axis *axis)
{
    return axis->attrs->interpolation == TN_INTERPOLATION_CUBIC ? 2 * axis->width : axis->width;
}

static void set_taps(const resized_axis *axis, int64_t result)
{
    const tn_attrs *attrs = axis->attrs;
    double reach = reach_of(axis), sum = 0;
    double place = fmin(fmax(place_of(axis, result), -reach), (double)axis->from + reach);
    if (attrs->interpolation == TN_INTERPOLATION_NEAREST) {
        double half = attrs->coordinates == TN_COORDINATES_ASYMMETRIC ? 0 : 0.5;
        axis->indices[result] = within(axis, floor(place + half));
        return;
    }
    for (int64_t tap = 0, at = result; tap < axis->taps; tap++, at += axis->to) {
        double index = floor(place - reach) + 1 + (double)tap;
        axis->indices[at] = within(axis, index);
        bool counts = !attrs->exclude_outside || (double)axis->indices[at] == index;
        sum += axis->weights[at] = counts ? filter(attrs, fabs(index - place) / axis->width) : 0;
    }
    if (sum == 0) { /* all the taps are outside, so the edge stands for them */
        axis->indices[result] = within(axis, place);
        sum = axis->weights[result] = 1;
    }
    for (int64_t tap = 0; tap < axis->taps; tap++) {
        axis->weights[tap * axis->to + result] /= sum;
    }
}

/* For a device that cannot take. */
static tn_tensor *join_slices(const tn_tensor *x, const int64_t *indices, int32_t count)
{
    const tn_tensor **slices = (const tn_tensor **)calloc((size_t)count, sizeof(tn_tensor *));
    if (!slices) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the taps");
    }
    for (int32_t i = 0; i < count; i++) {
        slices[i] = tn_slice(x, 1, indices[i], indices[i] + 1, 1);
    }
    tn_tensor *joined = tn_concat(slices, count, 1);
    free((void *)slices);
    return joined;
}

/* x is [outer, from, inner]. */
static tn_tensor *apply_taps(const tn_tensor *x, const resized_axis *axis)
{
    int64_t count = axis->taps * axis->to;
    bool takes =
        device_can_run(x->device, TN_OP_TAKE, x->view.dtype) || count == 0 || count > INT32_MAX;
    tn_tensor *picked =
        takes ? tn_take(x, tensor_from_host(x->device, TN_I64, 1, &count, axis->indices), 1)
              : join_slices(x, axis->indices, (int32_t)count);
    if (axis->attrs->interpolation == TN_INTERPOLATION_NEAREST) {
        return picked;
    }
    picked = tn_reshape(picked, TN_SHAPE(x->view.dims[0], axis->taps, axis->to, x->view.dims[2]));
    tn_tensor *weights = table_of_reals(x, axis->weights, TN_SHAPE(axis->taps, axis->to, 1));
    return tn_sum(tn_mul(picked, weights), TN_AXES(1), false);
}

/* The way back, from g [outer, to, inner]. Along an axis that grew, the shares of all the taps
 * would be several times the job, so it goes tap by tap. */
static tn_tensor *spread_over_taps(const tn_tensor *g, const resized_axis *axis)
{
    const int64_t taps = axis->to > axis->from ? 1 : axis->taps, counts[] = {taps, axis->to};
    tn_tensor *total = tn_broadcast_to(constant_like(g, 0),
                                       TN_SHAPE(g->view.dims[0], axis->from, g->view.dims[2]));
    for (int64_t at = 0; at < axis->taps * axis->to && total; at += taps * axis->to) {
        scope temporaries;
        scope_enter(&temporaries);
        tn_tensor *shares = tn_unsqueeze(g, TN_AXES(1));
        if (axis->attrs->interpolation != TN_INTERPOLATION_NEAREST) {
            shares =
                tn_mul(shares, table_of_reals(g, axis->weights + at, TN_SHAPE(taps, axis->to, 1)));
        }
        tn_tensor *indices = tensor_from_host(g->device, TN_I64, 2, counts, axis->indices + at);
        tn_tensor *sum = scope_leave(&temporaries, tn_index_add(total, indices, shares, 1));
        tn_release(total);
        total = sum;
    }
    return total;
}

typedef tn_tensor *(*axis_step)(const tn_tensor *x, const resized_axis *axis);

static tn_tensor *with_taps(const tn_tensor *x, resized_axis *axis, axis_step step)
{
    const tn_attrs *attrs = axis->attrs;
    bool is_nearest = attrs->interpolation == TN_INTERPOLATION_NEAREST;
    bool widens = attrs->antialias && !is_nearest && axis->to > 0;
    axis->width = widens ? fmax((double)axis->from / axis->length, 1) : 1;
    double taps = is_nearest ? 1 : ceil(2 * reach_of(axis));
    double count = taps * (double)axis->to;
    axis->indices = count < 0x1p56 ? calloc((size_t)count + 1, 2 * sizeof(double)) : NULL;
    if (!axis->indices) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the taps");
    }
    axis->taps = (int64_t)taps;
    axis->weights = (double *)(axis->indices + axis->taps * axis->to);
    for (int64_t i = 0; i < axis->to; i++) {
        set_taps(axis, i);
    }
    tn_tensor *result = step(x, axis);
    free(axis->indices);
    return result;
}

/* Takes `given` to the shape `wanted`, by one step for each axis that changes. */
static tn_tensor *along_each_axis(const op_args *args, const tn_tensor *given, tn_shape wanted,
                                  axis_step step)
{
    const tn_attrs *attrs = &args->attrs;
    const int64_t *dims = given->view.dims;
    const tn_tensor *x = given;
    for (int32_t i = 0; i < args->axes.count && x; i++) {
        int32_t along = wanted.rank - 1 - i;
        resized_axis axis = {attrs, step == apply_taps ? dims[along] : wanted.dims[along],
                             args->axes.values[args->axes.count - 1 - i],
                             .shift = attrs->shifts[1 - i]};
        double scale = attrs->scales[1 - i];
        axis.length = scale > 0 ? (double)axis.from * scale : (double)axis.to;
        if (axis.from != axis.to || axis.length != (double)axis.to || axis.shift != 0) {
            x = tn_reshape(x, TN_SHAPE(shape_product(dims, 0, along), dims[along],
                                       shape_product(wanted.dims, along + 1, wanted.rank)));
            x = x ? with_taps(x, &axis, step) : NULL;
        }
    }
    return x == given ? tn_concat(&x, 1, 0) : tn_reshape(x, wanted);
}

tn_tensor *resize_by_taps(const op_request *request)
{
    return along_each_axis(request->args, request->inputs[0], request->results[0].shape,
                           apply_taps);
}

tn_tensor *resize_gradient_by_taps(const op_args *args, const tn_tensor *gradient, tn_shape shape)
{
    return along_each_axis(args, gradient, shape, spread_over_taps);
}
