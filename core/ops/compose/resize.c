#include "ops/compose/resize.h"
#include "base/shape.h"
#include "ops/compose/compose.h"
#include "ops/compose/tables.h"
#include "tensor/copy/read_write.h"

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
static tn_tensor *apply_taps(const op_request *request, const tn_tensor *x,
                             const resized_axis *axis)
{
    int64_t count = axis->taps * axis->to;
    bool takes = device_can_run(request->device, TN_OP_TAKE, request->dtype) || count == 0 ||
                 count > INT32_MAX;
    tn_tensor *picked =
        takes ? tn_take(x, tensor_from_host(request->device, TN_I64, 1, &count, axis->indices), 1)
              : join_slices(x, axis->indices, (int32_t)count);
    if (axis->attrs->interpolation == TN_INTERPOLATION_NEAREST) {
        return picked;
    }
    picked = tn_reshape(picked, TN_SHAPE(x->view.dims[0], axis->taps, axis->to, x->view.dims[2]));
    tn_tensor *weights = table_of_reals(request, axis->weights, TN_SHAPE(axis->taps, axis->to, 1));
    return tn_sum(tn_mul(picked, weights), TN_AXES(1), false);
}

static tn_tensor *resize_axis(const op_request *request, const tn_tensor *x, resized_axis *axis)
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
    tn_tensor *resized = apply_taps(request, x, axis);
    free(axis->indices);
    return resized;
}

tn_tensor *resize_by_taps(const op_request *request)
{
    const tn_attrs *attrs = &request->args->attrs;
    const tn_shape *result = &request->results[0].shape;
    const tn_operand *given = input_view(request, 0);
    const tn_tensor *x = request->inputs[0];
    for (int32_t i = 0; i < request->args->axes.count && x; i++) {
        int32_t along = given->rank - 1 - i;
        resized_axis axis = {attrs, given->dims[along], result->dims[along],
                             .shift = attrs->shifts[1 - i]};
        double scale = attrs->scales[1 - i];
        axis.length = scale > 0 ? (double)axis.from * scale : (double)axis.to;
        if (axis.from != axis.to || axis.length != (double)axis.to || axis.shift != 0) {
            x = tn_reshape(x, TN_SHAPE(shape_product(given->dims, 0, along), axis.from,
                                       shape_product(result->dims, along + 1, result->rank)));
            x = x ? resize_axis(request, x, &axis) : NULL;
        }
    }
    return x == request->inputs[0] ? tn_concat(&x, 1, 0) : tn_reshape(x, *result);
}
