#include "tolerance/scale.h"
#include "base/error.h"
#include "base/shape.h"
#include "tolerance/floats.h"
#include "tolerance/gradients.h"
#include "tolerance/sampling.h"
#include "tolerance/sums.h"

#include <float.h>
#include <math.h>

/* The absolute bound of a chain of ops is stated for inputs of up to this size. At `reduced` it is
 * only a few roundings, so it holds for smaller ones. */
static double chain_input(const measurement *m)
{
    return m->precision == TN_PRECISION_REDUCED ? 4 : 16;
}

/* How many times a bound must be widened for an error of `drift` eps, if at `strict` it covers
 * `covered`. At `reduced` it covers any that a long sum in f32 has. */
static double widening(const measurement *m, double drift, double covered)
{
    static const double wider[] = {1, RELAXED_FACTOR, INFINITY};
    return fmax(1, drift / (covered * wider[m->precision]));
}

/* Each factor adds to the relative error, until their roundings start to cancel. */
static tn_status factors(const measurement *m)
{
    static const double rounding[] = {1, RELAXED_FACTOR, 0x1p13};
    m->out->growth = rounding[m->precision] * fmin((double)m->inputs[0].values.length, 120);
    return TN_OK;
}

static tn_status angle(const measurement *m)
{
    tn_host_view x = m->inputs[0].values;
    if (x.length != m->expected.length) {
        return inputs_mismatch();
    }
    for (int64_t i = 0; i < x.length; i++) {
        double slope = m->op == TN_OP_TAN ? 1 + pow(view_finite(m->expected, i), 2) : 1;
        m->out->scales[i] = fmax(1, fabs(view_finite(x, i))) * slope;
    }
    return TN_OK;
}

/* The error of a row's mean is magnified if the row's deviation is small beside that mean. A
 * bias may cancel the rest of a result, and leave its error. */
static tn_status norm(const measurement *m)
{
    const double covered_drift = 128;
    tn_host_view x = m->inputs[0].values, weight = m->inputs[1].values;
    const tn_shape *shape = &m->inputs[0].shape;
    int64_t length = last_dim(&m->inputs[0]), channels = length, inner = 1;
    if (m->op == TN_OP_GROUP_NORM && shape->rank > 1) {
        channels = shape->dims[1];
        inner = shape_product(shape->dims, 2, shape->rank);
        length = channels * inner / (m->attrs.groups > 1 ? m->attrs.groups : 1);
    }
    if (x.length != m->expected.length || (weight.length && weight.length != channels) ||
        length < 1 || x.length % length) {
        return inputs_mismatch();
    }
    double drift = widening(m, total_drift((double)length), covered_drift);
    /* The square root halves the error of the sum of squares. */
    double squares = widening(m, total_drift((double)length) / 2, covered_drift);
    for (int64_t row = 0; row < x.length; row += length) {
        double centre = 0, deviation = 0;
        for (int64_t i = 0; m->op != TN_OP_RMS_NORM && i < length; i++) {
            centre += view_finite(x, row + i) / (double)length;
        }
        for (int64_t i = 0; i < length; i++) {
            deviation = hypot(deviation, view_finite(x, row + i) - centre);
        }
        deviation /= sqrt((double)length);
        double divisor = hypot(deviation, sqrt(m->attrs.eps));
        double scale = divisor > 0 ? (fabs(centre) * drift + deviation) / divisor : 1;
        for (int64_t i = 0; i < length; i++) {
            double own = divisor > 0 ? fabs(view_finite(x, row + i) - centre) / divisor : 0;
            m->out->scales[row + i] =
                (scale + own * squares) *
                (weight.length ? fabs(view_finite(weight, (row + i) / inner % channels)) : 1);
        }
    }
    return TN_OK;
}

/* Whether attention uses this row of an input. Those of k and v past a length may hold anything. */
static bool row_is_used(const measurement *m, int32_t index, int64_t row)
{
    const int64_t *dims = m->inputs[index].shape.dims;
    tn_host_view lengths = m->inputs[3].values;
    if (m->op != TN_OP_ATTENTION_UP_TO || index == 0 || m->inputs[index].shape.rank != 4) {
        return true;
    }
    bool used = false;
    for (int64_t i = 0; i < lengths.length; i++) {
        bool is_own = lengths.length != dims[0] || i == row / dims[2] / dims[1];
        used |= is_own && (double)(row % dims[2]) < view_element(lengths, i).real;
    }
    return used;
}

/* The most that `combine` makes of the magnitudes in one of attention's rows. */
static double largest_row(const measurement *m, int32_t index, double (*combine)(double, double))
{
    const measured_input *x = &m->inputs[index];
    double largest = 0;
    for (int64_t row = 0, length = last_dim(x); row < x->values.length; row += length) {
        double size = 0;
        for (int64_t i = row_is_used(m, index, row / length) ? 0 : length; i < length; i++) {
            size = combine(size, fabs(view_finite(x->values, row + i)));
        }
        largest = fmax(largest, size);
    }
    return largest;
}

/* The absolute error of a score is the relative error of its weight, so large scores need more room
 * than the stated bound gives. */
static double score_growth(const measurement *m, int32_t q)
{
    const double covered_score = 4 * chain_input(m);
    double score = fabs(m->attrs.scale) * largest_row(m, q, hypot) * largest_row(m, q + 1, hypot);
    return fmax(1, score / covered_score);
}

static tn_status attention(const measurement *m)
{
    return scale_all(m, largest_row(m, 2, fmax) * score_growth(m, 0));
}

/* The gradients of the weights may cancel, and leave their errors in those of q and k. A key's
 * gradient adds up its queries' shares. One scale serves all three results. */
static tn_status attention_gradient(const measurement *m)
{
    const measured_input *q = &m->inputs[1], *k = &m->inputs[2];
    double of_weights = largest_row(m, 0, hypot) * largest_of(m, 3);
    double of_scores = fabs(m->attrs.scale) * of_weights * fmax(largest_of(m, 1), largest_of(m, 2));
    double queries = (double)q->values.length / fmax(1, (double)k->values.length);
    double size = fmax(of_scores, largest_of(m, 0)) * sqrt(fmax(1, queries));
    return scale_all(m, fmax(size, view_largest(m->expected)) * score_growth(m, 1));
}

/* An angle is as exact as an f64 of the position's size. */
static tn_status rotation(const measurement *m)
{
    const double covered_position =
        m->expected.dtype == TN_F64 ? 32 : 32 * FLT_EPSILON / DBL_EPSILON;
    return scale_all(m, largest_of(m, 0) * fmax(1, largest_of(m, 1) / covered_position));
}

enum { COVERED_TOTAL = 256 };

/* The line of a softmax is taken to be along the longest axis. */
static double drift_of_powers(const measurement *m)
{
    const measured_input *x = &m->inputs[0];
    return total_drift(
        (double)(m->op == TN_OP_CROSS_ENTROPY ? last_dim(x) : longest_axis(&x->shape)));
}

static tn_status shares(const measurement *m)
{
    m->out->growth = fmax(0, drift_of_powers(m) - COVERED_TOTAL);
    return scale_all(m, 1);
}

/* A logit far below the others, such as a masked one, adds no error. */
static tn_status logits(const measurement *m)
{
    tn_host_view x = m->inputs[0].values;
    double highest = -INFINITY;
    for (int64_t i = 0; i < x.length; i++) {
        double logit = view_element(x, i).real;
        highest = isfinite(logit) ? fmax(highest, logit) : highest;
    }
    double least = widening(m, drift_of_powers(m), COVERED_TOTAL);
    return scale_all(m, isfinite(highest) ? fmax(least, fabs(highest) / chain_input(m)) : least);
}

/* Raises each result's scale to the size of its own inputs, in this unit. An input of -inf allows
 * anything: a gate is 0 there, so the product may be a zero or NaN. */
static tn_status follow_inputs(const measurement *m, double unit)
{
    for (const measured_input *x = m->inputs; x < m->inputs + MAX_MEASURED_INPUTS; x++) {
        bool broadcast = x->values.length != m->expected.length;
        double largest = broadcast ? view_largest(x->values) : 0;
        for (int64_t i = 0; i < m->expected.length; i++) {
            double value = broadcast ? largest : view_element(x->values, i).real;
            if (value != INFINITY) {
                m->out->scales[i] = fmax(m->out->scales[i], fabs(value) / unit);
            }
        }
    }
    return TN_OK;
}

static tn_status gated(const measurement *m)
{
    scale_all(m, 1 / chain_input(m));
    return follow_inputs(m, chain_input(m));
}

static tn_status unknown(const measurement *m)
{
    double largest = fmax(1, view_largest(m->expected));
    for (int32_t i = 0; i < MAX_MEASURED_INPUTS; i++) {
        if (tn_dtype_kind(m->inputs[i].values.dtype) == TN_KIND_FLOAT) {
            largest = fmax(largest, largest_of(m, i));
        }
    }
    m->out->terms = 80 * chain_input(m) * sqrt((double)m->inputs[0].values.length);
    return scale_all(m, largest / chain_input(m));
}

tn_status error_scale_measure(const measurement *m, error_source source)
{
    switch (source) {
    case ERROR_FIXED:
        return scale_all(m, 1);
    case ERROR_ACTIVATION:
        return scale_all(m, 1 / chain_input(m));
    case ERROR_GATED:
        return gated(m);
    case ERROR_LOGITS:
        return logits(m);
    case ERROR_SHARES:
        return shares(m);
    case ERROR_ANGLE:
        return angle(m);
    case ERROR_OPERANDS:
        return follow_inputs(m, 1);
    case ERROR_SUM:
        return measure_sum(m);
    case ERROR_MEAN:
        return measure_mean(m);
    case ERROR_VARIANCE:
        return measure_variance(m);
    case ERROR_FACTORS:
        return factors(m);
    case ERROR_RUNNING_SUM:
        return measure_running_sum(m);
    case ERROR_SCATTERED_SUM:
        return measure_scattered_sum(m);
    case ERROR_MATRIX_PRODUCT:
        return measure_matrix_product(m);
    case ERROR_CONVOLUTION:
        return measure_convolution(m);
    case ERROR_NORM:
        return norm(m);
    case ERROR_BATCH_NORM:
        return measure_batch_norm(m);
    case ERROR_RESIZE:
        return measure_resize(m);
    case ERROR_GRID_SAMPLE:
        return measure_grid_sample(m);
    case ERROR_TUPLE_REDUCTION:
        return measure_tuple_reduction(m);
    case ERROR_ATTENTION:
        return attention(m);
    case ERROR_ROTATION:
        return rotation(m);
    case ERROR_WINDOW_GRADIENT:
        return measure_window_gradient(m);
    case ERROR_ATTENTION_GRADIENT:
        return attention_gradient(m);
    case ERROR_UNKNOWN:
        return unknown(m);
    }
    return fail(TN_ERR_INVALID_ARGUMENT, "the op's rule names no source of errors");
}
