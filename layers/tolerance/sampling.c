#include "tolerance/sampling.h"
#include "base/error.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "tolerance/floats.h"

#include <math.h>
#include <stdlib.h>

/* The largest magnitude, or infinity if one is not finite: a tap of weight 0 may then spoil a
 * result, or may be left out. */
static double size_of(tn_host_view x, int64_t first, int64_t count)
{
    double size = 0;
    for (int64_t i = first; i < first + count; i++) {
        size = isfinite(view_real(x, i)) ? fmax(size, fabs(view_real(x, i))) : INFINITY;
    }
    return size;
}

/* With antialias a result has more taps, the more the image shrinks. */
tn_status measure_resize(const measurement *m)
{
    tn_host_view x = m->inputs[0].values;
    double taps = m->attrs.antialias ? (double)longest_axis(&m->inputs[0].shape) : 1;
    return scale_all(m, size_of(x, 0, x.length) * fmax(1, sqrt(taps) / 4) *
                            fmax(1, m->attrs.alpha * m->attrs.alpha));
}

/* A place is rounded as a number of its own size, and moves the result by as much times a slope.
 * The nearest element may be either of two, if the place is that close to their middle. */
static double point_error(const measurement *m, int64_t point)
{
    const tn_shape *shape = &m->inputs[0].shape;
    bool corners = m->attrs.coordinates == TN_COORDINATES_CORNERS;
    double eps = m->precision == TN_PRECISION_REDUCED
                     ? 0x1p-7
                     : limits_of(dtype_compute(m->expected.dtype)).epsilon;
    double error = 1;
    for (int32_t axes = shape->rank - 2, i = 0; i < axes; i++) {
        double coordinate = view_real(m->inputs[1].values, point * axes + i);
        double size = (double)shape->dims[shape->rank - 1 - i];
        double reach = (fabs(coordinate) + 1) * size;
        double place = (coordinate + 1) * (size - corners) / 2 - (corners ? 0 : 0.5);
        bool is_nearest = m->attrs.interpolation == TN_INTERPOLATION_NEAREST;
        if (!(reach * eps < 1) ||
            (is_nearest && fabs(place - floor(place) - 0.5) <= 2 * eps * reach)) {
            return INFINITY;
        }
        error += is_nearest ? 0 : reach / 8;
    }
    return error;
}

tn_status measure_grid_sample(const measurement *m)
{
    const measured_input *x = &m->inputs[0], *grid = &m->inputs[1];
    if (x->shape.rank < 3 || grid->shape.rank < 2 || last_dim(grid) != x->shape.rank - 2 ||
        grid->shape.dims[0] != x->shape.dims[0] ||
        grid->values.length / last_dim(grid) * x->shape.dims[1] != m->expected.length) {
        return inputs_mismatch();
    }
    int64_t points = shape_product(grid->shape.dims, 1, grid->shape.rank - 1);
    int64_t plane = shape_product(x->shape.dims, 2, x->shape.rank);
    for (int64_t row = 0; row * points < m->expected.length; row++) {
        double size = size_of(x->values, row * plane, plane);
        for (int64_t i = 0; i < points; i++) {
            double error = point_error(m, row / x->shape.dims[1] * points + i);
            m->out->scales[row * points + i] = isinf(error) ? error : error * size;
        }
    }
    return TN_OK;
}

/* x and the mean may each be scaled before they cancel, as they are in folded weights. */
tn_status measure_batch_norm(const measurement *m)
{
    const measured_input *x = &m->inputs[0];
    tn_host_view mean = m->inputs[1].values, weight = m->inputs[3].values;
    if (x->shape.rank < 2 || x->values.length != m->expected.length ||
        mean.length != x->shape.dims[1] || m->inputs[2].values.length != mean.length ||
        (weight.length && weight.length != mean.length)) {
        return inputs_mismatch();
    }
    int64_t inner = shape_product(x->shape.dims, 2, x->shape.rank);
    for (int64_t i = 0; i < m->expected.length; i++) {
        int64_t channel = i / inner % mean.length;
        double factor = (weight.length ? view_real(weight, channel) : 1) /
                        sqrt(view_real(m->inputs[2].values, channel) + m->attrs.eps);
        double size = fabs(view_finite(x->values, i)) + fabs(view_finite(mean, channel));
        m->out->scales[i] = isfinite(factor) ? size * fabs(factor) : INFINITY;
    }
    return TN_OK;
}

/* Each value that reaches an element adds a rounding to its sum or its product. */
tn_status measure_tuple_reduction(const measurement *m)
{
    const measured_input *x = &m->inputs[0], *indices = &m->inputs[1];
    int64_t length = last_dim(indices);
    if (length < 1 || length > x->shape.rank || x->values.length != m->expected.length) {
        return inputs_mismatch();
    }
    int64_t inner = shape_product(x->shape.dims, (int32_t)length, x->shape.rank);
    for (int64_t i = 0; i < indices->values.length && m->expected.length; i += length) {
        uint64_t row = 0;
        for (int64_t axis = 0; axis < length; axis++) {
            int64_t index = view_element(indices->values, i + axis).integer;
            uint64_t size = (uint64_t)x->shape.dims[axis];
            row = row * size + ((uint64_t)index + (index < 0 ? size : 0)) % size;
        }
        m->out->scales[row * (uint64_t)inner]++;
    }
    double largest = largest_of(m, 2);
    for (int64_t i = m->expected.length - 1; i >= 0; i--) {
        double terms = m->out->scales[i - i % inner];
        m->out->scales[i] = m->attrs.reduction == TN_REDUCTION_MUL
                                ? terms * fabs(view_finite(m->expected, i))
                                : sqrt(terms) * (terms * largest + fabs(view_finite(x->values, i)));
    }
    return TN_OK;
}
