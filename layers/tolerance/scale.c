#include "tolerance/scale.h"
#include "base/error.h"
#include "base/shape.h"
#include "base/sized.h"
#include "tolerance/floats.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <tenon/tenon.h>

/* The absolute bound of a chain of ops is stated for inputs of up to this size. */
#define CHAIN_INPUT 16.0

/* Each addition may round, but the bound stops growing with the length of a sum here. That is room
 * for a plain loop over many thousands of terms. Longer sums must be added in blocks. */
#define MOST_ROUNDINGS 80.0

enum { MAX_INPUTS = 4 };

/* An input that is absent has a rank and a length of 0. */
typedef struct input {
    tn_shape shape;
    tn_host_view values;
} input;

typedef struct measurement {
    input inputs[MAX_INPUTS];
    tn_op op;
    tn_attrs attrs;
    const tn_list *axes;
    tn_host_view expected;
    error_scale *out;
} measurement;

static tn_status mismatch(void)
{
    return fail(TN_ERR_SHAPE, "the inputs and axes do not give a result of this length");
}

static tn_status scale_all(const measurement *m, double scale)
{
    for (int64_t i = 0; i < m->expected.length; i++) {
        m->out->scales[i] = scale;
    }
    return TN_OK;
}

static double largest_of(const measurement *m, int32_t index)
{
    return view_largest(m->inputs[index].values);
}

static int64_t last_dim(const input *x)
{
    return x->shape.rank ? x->shape.dims[x->shape.rank - 1] : 1;
}

/* A running total is as large as the result plus a random walk of the terms, and each addition
 * rounds it. */
static void add_up(const measurement *m, double count)
{
    double roundings = fmin(count, MOST_ROUNDINGS);
    m->out->growth = 2 * roundings;
    m->out->terms = roundings * sqrt(count);
}

/* Gives each result of a reduction the largest of its own terms as its scale. */
static tn_status largest_terms(const measurement *m, double *count)
{
    const input *x = &m->inputs[0];
    uint32_t reduced = UINT32_MAX;
    if (m->axes) {
        TRY(axes_check(m->axes, x->shape.rank, &reduced));
    }
    int64_t strides[TN_MAX_RANK] = {0}, results = 1;
    for (int32_t axis = x->shape.rank - 1; axis >= 0; axis--) {
        strides[axis] = reduced >> axis & 1 ? 0 : results;
        results *= strides[axis] ? x->shape.dims[axis] : 1;
    }
    if (results != m->expected.length) {
        return mismatch();
    }
    for (int64_t i = 0; i < x->values.length; i++) {
        int64_t result = 0, rest = i;
        for (int32_t axis = x->shape.rank - 1; axis >= 0; axis--) {
            result += rest % x->shape.dims[axis] * strides[axis];
            rest /= x->shape.dims[axis];
        }
        m->out->scales[result] = fmax(m->out->scales[result], fabs(view_finite(x->values, i)));
    }
    *count = (double)x->values.length / (double)results;
    return TN_OK;
}

static tn_status sum(const measurement *m)
{
    double count = 0;
    TRY(largest_terms(m, &count));
    add_up(m, count);
    return TN_OK;
}

/* A mean may be off by what its sum may, divided by the count. A pool's windows are taken to have
 * the length that gives the widest bound. */
static tn_status mean(const measurement *m)
{
    double count = MOST_ROUNDINGS;
    TRY(m->op == TN_OP_AVG_POOL2D ? scale_all(m, largest_of(m, 0)) : largest_terms(m, &count));
    add_up(m, count);
    for (int64_t i = 0; i < m->expected.length; i++) {
        m->out->scales[i] *= fmax(1, m->out->terms / count);
    }
    return TN_OK;
}

/* A mean that is off by d changes the variance by d times the deviation if it is updated on the
 * way, and by the square of d if it is found first. */
static tn_status variance(const measurement *m)
{
    double count = 0, eps = m->expected.dtype == TN_F64 ? DBL_EPSILON : FLT_EPSILON;
    TRY(largest_terms(m, &count));
    for (int64_t i = 0; i < m->expected.length; i++) {
        double largest = m->out->scales[i], drift = fmin(count, MOST_ROUNDINGS) * largest;
        m->out->scales[i] = largest * sqrt(fabs(view_finite(m->expected, i))) + eps * drift * drift;
    }
    return TN_OK;
}

/* Each factor adds to the relative error. */
static tn_status factors(const measurement *m)
{
    m->out->growth = fmin((double)m->inputs[0].values.length, 1.5 * MOST_ROUNDINGS);
    return TN_OK;
}

/* The results are the running totals themselves. */
static tn_status running_sum(const measurement *m)
{
    m->out->terms = fmin((double)m->expected.length, MOST_ROUNDINGS);
    m->out->growth = 2 * m->out->terms;
    return scale_all(m, view_largest(m->expected));
}

/* The most terms go to the index that is repeated most often. */
static tn_status scattered_sum(const measurement *m)
{
    const tn_shape *shape = &m->inputs[0].shape;
    tn_host_view indices = m->inputs[1].values;
    uint64_t longest = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        longest = (uint64_t)shape->dims[axis] > longest ? (uint64_t)shape->dims[axis] : longest;
    }
    int64_t *repeats = calloc(longest, sizeof *repeats), most = 0;
    if (!repeats) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left");
    }
    for (int64_t i = 0; i < indices.length; i++) {
        int64_t index = view_element(indices, i).integer;
        int64_t seen = ++repeats[((uint64_t)index + (index < 0 ? longest : 0)) % longest];
        most = seen > most ? seen : most;
    }
    free(repeats);
    add_up(m, (double)most + 1);
    return scale_all(m, largest_of(m, 2));
}

static tn_status product(const measurement *m, int64_t count)
{
    add_up(m, (double)count + 1); /* a bias is one more term */
    return scale_all(m, largest_of(m, 0) * largest_of(m, 1));
}

static tn_status convolution(const measurement *m)
{
    const input *weight = &m->inputs[1];
    if (weight->shape.rank == 0 || weight->shape.dims[0] == 0) {
        return mismatch();
    }
    return product(m, weight->values.length / weight->shape.dims[0]);
}

/* The error of a row's mean is magnified if the row's deviation is small beside that mean. */
static tn_status norm(const measurement *m)
{
    tn_host_view x = m->inputs[0].values, weight = m->inputs[1].values;
    int64_t length = last_dim(&m->inputs[0]);
    if (x.length != m->expected.length || (weight.length && weight.length != length)) {
        return mismatch();
    }
    for (int64_t row = 0; row < x.length; row += length) {
        double centre = 0, deviation = 0;
        for (int64_t i = 0; m->op == TN_OP_LAYER_NORM && i < length; i++) {
            centre += view_finite(x, row + i) / (double)length;
        }
        for (int64_t i = 0; i < length; i++) {
            deviation = hypot(deviation, view_finite(x, row + i) - centre);
        }
        deviation /= sqrt((double)length);
        double divisor = hypot(deviation, sqrt(m->attrs.eps));
        double scale = divisor > 0 ? (fabs(centre) + deviation) / divisor : 1;
        for (int64_t i = 0; i < length; i++) {
            m->out->scales[row + i] = scale * (weight.length ? fabs(view_finite(weight, i)) : 1);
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
    const input *x = &m->inputs[index];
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
static tn_status attention(const measurement *m)
{
    const double covered_score = 64;
    double score = fabs(m->attrs.scale) * largest_row(m, 0, hypot) * largest_row(m, 1, hypot);
    return scale_all(m, largest_row(m, 2, fmax) * fmax(1, score / covered_score));
}

/* An angle is as exact as an f64 of the position's size. */
static tn_status rotation(const measurement *m)
{
    const double covered_position =
        m->expected.dtype == TN_F64 ? 32 : 32 * FLT_EPSILON / DBL_EPSILON;
    return scale_all(m, largest_of(m, 0) * fmax(1, largest_of(m, 1) / covered_position));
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
    return scale_all(m, isfinite(highest) ? fmax(1, fabs(highest) / CHAIN_INPUT) : 1);
}

/* At an input of -inf the gate is 0, so the product may be a zero or NaN. */
static tn_status gated(const measurement *m)
{
    scale_all(m, 1 / CHAIN_INPUT);
    for (const input *x = m->inputs; x < m->inputs + MAX_INPUTS; x++) {
        bool broadcast = x->values.length != m->expected.length;
        double largest = broadcast ? view_largest(x->values) : 0;
        for (int64_t i = 0; i < m->expected.length; i++) {
            double value = broadcast ? largest : view_element(x->values, i).real;
            if (value != INFINITY) {
                m->out->scales[i] = fmax(m->out->scales[i], fabs(value) / CHAIN_INPUT);
            }
        }
    }
    return TN_OK;
}

static tn_status unknown(const measurement *m)
{
    double largest = fmax(1, view_largest(m->expected));
    for (int32_t i = 0; i < MAX_INPUTS; i++) {
        if (tn_dtype_kind(m->inputs[i].values.dtype) == TN_KIND_FLOAT) {
            largest = fmax(largest, largest_of(m, i));
        }
    }
    m->out->terms = MOST_ROUNDINGS * CHAIN_INPUT * sqrt((double)m->inputs[0].values.length);
    return scale_all(m, largest / CHAIN_INPUT);
}

static tn_status measure(const measurement *m, error_source source)
{
    switch (source) {
    case ERROR_FIXED:
        return scale_all(m, 1);
    case ERROR_ACTIVATION:
        return scale_all(m, 1 / CHAIN_INPUT);
    case ERROR_GATED:
        return gated(m);
    case ERROR_LOGITS:
        return logits(m);
    case ERROR_SUM:
        return sum(m);
    case ERROR_MEAN:
        return mean(m);
    case ERROR_VARIANCE:
        return variance(m);
    case ERROR_FACTORS:
        return factors(m);
    case ERROR_RUNNING_SUM:
        return running_sum(m);
    case ERROR_SCATTERED_SUM:
        return scattered_sum(m);
    case ERROR_MATRIX_PRODUCT:
        return product(m, last_dim(&m->inputs[0]));
    case ERROR_CONVOLUTION:
        return convolution(m);
    case ERROR_NORM:
        return norm(m);
    case ERROR_ATTENTION:
        return attention(m);
    case ERROR_ROTATION:
        return rotation(m);
    case ERROR_UNKNOWN:
        return unknown(m);
    }
    return fail(TN_ERR_INVALID_ARGUMENT, "the op's rule names no source of errors");
}

tn_status error_scale_measure(const tn_comparison *call, error_source source, tn_host_view expected,
                              error_scale *scale)
{
    *scale = (error_scale){.terms = 1, .scales = calloc((size_t)expected.length, sizeof(double))};
    if (!scale->scales) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left");
    }
    measurement m = {.op = call->op, .axes = call->axes, .expected = expected, .out = scale};
    tn_host_buffer *copies[MAX_INPUTS] = {0};
    int32_t count = source == ERROR_FIXED || source == ERROR_ACTIVATION ? 0 : call->input_count;
    tn_status status = TN_OK;
    for (int32_t i = 0; i < count && i < MAX_INPUTS && status == TN_OK; i++) {
        if (call->inputs[i] == TN_NO_TENSOR) {
            continue;
        }
        copies[i] = tensor_values(call->inputs[i]);
        if (copies[i]) {
            m.inputs[i] = (input){tn_tensor_shape(call->inputs[i]), tn_host_buffer_view(copies[i])};
        } else {
            status = failed();
        }
    }
    if (call->attrs) {
        sized_read(&m.attrs, sizeof m.attrs, call->attrs);
    } else {
        m.attrs = (tn_attrs){.eps = 1e-5, .scale = 1 / sqrt((double)last_dim(&m.inputs[0]))};
    }
    if (status == TN_OK) {
        status = measure(&m, source);
    }
    for (int32_t i = 0; i < MAX_INPUTS; i++) {
        tn_host_buffer_release(copies[i]);
    }
    return status;
}
