#include "tolerance/sums.h"
#include "base/error.h"
#include "base/shape.h"
#include "tolerance/floats.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* The bounds make room for a plain loop over this many terms, in the dtype's own precision and in
 * f16. Longer sums must be added in blocks. */
#define LONGEST_LOOP 65536.0
#define LONGEST_F16_LOOP 256.0

/* In eps of f32: those of f16 and bf16, and three deviations of rounding to int8. */
#define F16_EPS 0x1p13
#define BF16_EPS 0x1p16
#define INT8_STEP 0x1p17

typedef struct terms {
    double count;
    double size; /* the sum of their magnitudes */
    double peak; /* the largest running total */
    double bias; /* the magnitude of one more term, with which a loop may start or end */
} terms;

double total_drift(double count)
{
    return fmin(count, LONGEST_LOOP) / 4;
}

/* In eps. Each addition rounds the running total. Where that total wanders around zero, the
 * roundings mostly cancel, and the first part covers them. Where it grows with every term, as it
 * does for equal terms, they may all go one way, and the second part is their worst case. */
static double sum_error(tn_precision level, terms t)
{
    double growing = t.size > 0 ? (t.peak + 2 * t.bias) * fmin(1, t.peak / t.size) : 0;
    t.size += t.bias;
    if (!(t.size > 0)) {
        return 0;
    }
    double wandering = (2 + fmin(sqrt(t.count), 32) / 8) * t.size;
    double error = wandering + total_drift(t.count) * growing;
    if (level == TN_PRECISION_STRICT) {
        return error;
    }
    error += (RELAXED_FACTOR - 1) * wandering;
    if (level == TN_PRECISION_RELAXED) {
        return error;
    }
    double rounded_terms = BF16_EPS * t.size * fmin(1, 3 / sqrt(t.count));
    double f16_totals = F16_EPS * (t.size * fmin(1, 32 / sqrt(t.count)) +
                                   fmin(t.count, LONGEST_F16_LOOP) / 4 * growing);
    return error + rounded_terms + f16_totals;
}

static void set_error(const measurement *m, int64_t result, double eps)
{
    m->out->is_sum = true;
    m->out->scales[result] = fmin(eps, DBL_MAX);
}

static double result_size(const measurement *m, int64_t result)
{
    return fabs(view_finite(m->expected, result));
}

static double *new_doubles(int64_t count)
{
    double *made = calloc((size_t)count + 1, sizeof *made);
    return made ? made : fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left");
}

/* What is known of the terms of each result of a reduction. */
typedef struct line {
    double size, peak, total, largest;
} line;

static void walk_lines(const measured_input *x, const int64_t *strides, line *lines)
{
    int64_t at[TN_MAX_RANK] = {0}, result = 0;
    for (int64_t i = 0; i < x->values.length; i++) {
        line *own = &lines[result];
        double term = view_finite(x->values, i);
        own->size += fabs(term);
        own->total += term;
        own->peak = fmax(own->peak, fabs(own->total));
        own->largest = fmax(own->largest, fabs(term));
        for (int32_t axis = x->shape.rank - 1; axis >= 0; axis--) {
            result += strides[axis];
            if (++at[axis] < x->shape.dims[axis]) {
                break;
            }
            result -= at[axis] * strides[axis];
            at[axis] = 0;
        }
    }
}

typedef void (*line_bound)(const measurement *m, int64_t result, double count, const line *own);

static tn_status reduction(const measurement *m, line_bound set)
{
    const measured_input *x = &m->inputs[0];
    uint32_t reduced = 0;
    TRY(axes_check(&m->axes, x->shape.rank, &reduced));
    int64_t strides[TN_MAX_RANK] = {0}, results = 1;
    for (int32_t axis = x->shape.rank - 1; axis >= 0; axis--) {
        strides[axis] = reduced >> axis & 1 ? 0 : results;
        results *= strides[axis] ? x->shape.dims[axis] : 1;
    }
    if (results != m->expected.length) {
        return inputs_mismatch();
    }
    line *lines = calloc((size_t)results + 1, sizeof *lines);
    if (!lines) {
        return fail(TN_ERR_OUT_OF_MEMORY, "no host memory is left");
    }
    walk_lines(x, strides, lines);
    for (int64_t i = 0; i < results; i++) {
        set(m, i, fmax(1, (double)x->values.length / (double)results), &lines[i]);
    }
    free(lines);
    return TN_OK;
}

static void set_sum(const measurement *m, int64_t result, double count, const line *own)
{
    set_error(m, result, sum_error(m->precision, (terms){count, own->size, own->peak, 0}));
}

static void set_mean(const measurement *m, int64_t result, double count, const line *own)
{
    set_sum(m, result, count, own);
    m->out->scales[result] /= count;
}

/* By how many eps a plain loop's mean may be off, as a share of that mean. Terms that differ by
 * less than the running total's last place are all rounded the same way. */
static double mean_drift(const measurement *m, double count, double mean, double deviation)
{
    double eps = m->expected.dtype == TN_F64 ? DBL_EPSILON : FLT_EPSILON;
    count = fmin(count, LONGEST_LOOP);
    return 1 + (deviation < count * eps * fabs(mean) ? count / 4 : sqrt(count));
}

/* A mean that is off by d changes the variance by d times the deviation if it is updated on the
 * way, and by the square of d if it is found first. The squares are a sum that grows with every
 * term. */
static void set_variance(const measurement *m, int64_t result, double count, const line *own)
{
    double eps = m->expected.dtype == TN_F64 ? DBL_EPSILON : FLT_EPSILON;
    double deviation = sqrt(result_size(m, result));
    double drift = mean_drift(m, count, own->total / count, deviation) * own->largest;
    double rounded = m->precision == TN_PRECISION_REDUCED ? own->largest / 256 : 0;
    m->out->growth = total_drift(count);
    m->out->scales[result] = own->largest * (deviation + rounded) + eps * drift * drift;
}

tn_status measure_sum(const measurement *m)
{
    return reduction(m, set_sum);
}

tn_status measure_variance(const measurement *m)
{
    return reduction(m, set_variance);
}

/* A pool whose window is not given is taken to have one of 9 by 9. */
tn_status measure_mean(const measurement *m)
{
    if (m->op != TN_OP_AVG_POOL2D && m->op != TN_OP_AVG_POOL) {
        return reduction(m, set_mean);
    }
    const int32_t *taps = m->attrs.window.kernel;
    double count = m->op == TN_OP_AVG_POOL
                       ? (double)taps[0] * taps[1] * taps[2]
                       : (double)m->attrs.kernel[0] * (double)m->attrs.kernel[1];
    count = count >= 1 ? count : 81;
    double largest = largest_of(m, 0);
    for (int64_t i = 0; i < m->expected.length; i++) {
        set_mean(m, i, count, &(line){.size = count * largest, .peak = count * result_size(m, i)});
    }
    return TN_OK;
}

/* The results are the running totals themselves. Each line is taken to be along the longest axis,
 * and to have terms of the average size. */
tn_status measure_running_sum(const measurement *m)
{
    tn_host_view x = m->inputs[0].values;
    terms t = {.count = (double)longest_axis(&m->inputs[0].shape),
               .peak = view_largest(m->expected)};
    for (int64_t i = 0; i < x.length; i++) {
        t.size += fabs(view_finite(x, i)) / (double)x.length * t.count;
    }
    t.size = fmax(t.size, t.peak);
    m->out->is_sum = true;
    return scale_all(m, fmin(sum_error(m->precision, t), DBL_MAX));
}

/* The most terms go to the index that is repeated most often. */
tn_status measure_scattered_sum(const measurement *m)
{
    tn_host_view indices = m->inputs[1].values;
    uint64_t longest = (uint64_t)longest_axis(&m->inputs[0].shape);
    double *repeats = new_doubles((int64_t)longest), most = 0, largest = largest_of(m, 2);
    TRY(repeats ? TN_OK : failed());
    for (int64_t i = 0; i < indices.length; i++) {
        int64_t index = view_element(indices, i).integer;
        most = fmax(most, ++repeats[((uint64_t)index + (index < 0 ? longest : 0)) % longest]);
    }
    free(repeats);
    for (int64_t i = 0; i < m->expected.length; i++) {
        double result = result_size(m, i);
        set_sum(m, i, most + 1, &(line){.size = most * largest + result, .peak = result});
    }
    return TN_OK;
}

/* Some rows or columns of an operand: the Euclidean length and the largest element of each. */
typedef struct vectors {
    int64_t count;
    double *lengths, *largest;
} vectors;

/* `x` is [outer, size, inner], and vectors that are `count` apart are taken as one. The caller
 * frees `lengths`. */
static tn_status measure_vectors(tn_host_view x, int64_t size, int64_t inner, vectors *out)
{
    out->lengths = new_doubles(2 * out->count);
    TRY(out->lengths ? TN_OK : failed());
    out->largest = out->lengths + out->count;
    for (int64_t v = 0; size > 0 && v < x.length / size; v++) {
        int64_t first = v / inner * size * inner + v % inner, place = v % out->count;
        double squares = 0, largest = 0;
        for (int64_t k = 0; k < size; k++) {
            double value = fabs(view_finite(x, first + k * inner));
            squares += value * value;
            largest = value > largest ? value : largest;
        }
        bool squares_fit = squares >= DBL_MIN && squares <= DBL_MAX;
        out->lengths[place] =
            fmax(out->lengths[place], squares_fit ? sqrt(squares) : largest * sqrt((double)size));
        out->largest[place] = fmax(out->largest[place], largest);
    }
    return TN_OK;
}

static double bias_of(const measurement *m, int64_t column, int64_t columns)
{
    tn_host_view bias = m->inputs[2].values;
    return bias.length == columns ? view_finite(bias, column) : view_largest(bias);
}

/* The terms of a dot product. Its bias may have cancelled their total in the result. */
static terms dot_terms(const measurement *m, int64_t result, double count, double size, double bias)
{
    double total = fabs(view_finite(m->expected, result) - bias);
    return (terms){count + 1, size, fmin(total, size), fabs(bias)};
}

void set_dot_error(const measurement *m, int64_t result, double count, double size)
{
    set_error(m, result, sum_error(m->precision, dot_terms(m, result, count, size, 0)));
}

/* The magnitudes of a dot product's terms add up to no more than the product of the lengths. */
static void set_products(const measurement *m, const vectors *rows, const vectors *columns)
{
    bool rounds_rows = m->precision != TN_PRECISION_STRICT && m->inputs[1].was_quantized;
    double count = (double)last_dim(&m->inputs[0]);
    for (int64_t i = 0; i < m->expected.length; i++) {
        int64_t row = i / columns->count % rows->count, column = i % columns->count;
        terms t = dot_terms(m, i, count, rows->lengths[row] * columns->lengths[column],
                            bias_of(m, column, columns->count));
        double rounding = INT8_STEP * rows->largest[row] * columns->lengths[column];
        set_error(m, i, sum_error(m->precision, t) + (rounds_rows ? rounding : 0));
    }
}

tn_status measure_matrix_product(const measurement *m)
{
    const measured_input *a = &m->inputs[0], *b = &m->inputs[1];
    int64_t size = last_dim(a);
    bool by_rows = m->op == TN_OP_LINEAR || b->shape.rank < 2;
    if (size == 0) {
        return TN_OK;
    }
    vectors columns = {.count = by_rows ? b->values.length / size : last_dim(b)};
    vectors rows = {.count = a->values.length / size};
    if (rows.count == 0 || columns.count == 0 || b->values.length % (size * columns.count) != 0) {
        return inputs_mismatch();
    }
    if (rows.count * columns.count != m->expected.length) { /* a is broadcast */
        rows.count = a->shape.rank < 2 ? 1 : a->shape.dims[a->shape.rank - 2];
    }
    tn_status status = measure_vectors(a->values, size, 1, &rows);
    if (status == TN_OK) {
        status = measure_vectors(b->values, size, by_rows ? 1 : columns.count, &columns);
    }
    if (status == TN_OK) {
        set_products(m, &rows, &columns);
    }
    free(rows.lengths);
    free(columns.lengths);
    return status;
}

/* A fast method spreads each pixel's rounding over its neighbours, so every pixel counts as the
 * largest of its plane. */
static void set_convolutions(const measurement *m, const vectors *planes, const vectors *filters,
                             int64_t channels)
{
    int64_t depth = m->inputs[1].shape.dims[1], groups = channels / depth;
    int64_t count = m->inputs[1].values.length / filters->count, taps = count / depth;
    int64_t pixels = m->expected.length / (planes->count / channels * filters->count);
    for (int64_t plane = 0; plane * pixels < m->expected.length; plane++) {
        int64_t filter = plane % filters->count;
        int64_t first =
            (plane / filters->count * groups + filter * groups / filters->count) * depth;
        double patch = 0;
        for (int64_t c = 0; c < depth; c++) {
            patch = hypot(patch, planes->largest[first + c]);
        }
        double size = patch * sqrt((double)taps) * filters->lengths[filter];
        double bias = bias_of(m, filter, filters->count);
        for (int64_t i = plane * pixels; i < (plane + 1) * pixels; i++) {
            set_error(m, i, sum_error(m->precision, dot_terms(m, i, (double)count, size, bias)));
        }
    }
}

tn_status measure_convolution(const measurement *m)
{
    const measured_input *x = &m->inputs[0], *weight = &m->inputs[1];
    int32_t channel_axis = x->shape.rank - weight->shape.rank + 1;
    if (weight->shape.rank < 3 || channel_axis < 0 || channel_axis > 1) {
        return inputs_mismatch();
    }
    if (x->values.length == 0 || weight->values.length == 0) {
        return TN_OK;
    }
    int64_t images = channel_axis ? x->shape.dims[0] : 1, channels = x->shape.dims[channel_axis];
    vectors planes = {.count = images * channels}, filters = {.count = weight->shape.dims[0]};
    if (channels % weight->shape.dims[1] != 0 || m->expected.length % (images * filters.count)) {
        return inputs_mismatch();
    }
    tn_status status = measure_vectors(x->values, x->values.length / planes.count, 1, &planes);
    if (status == TN_OK) {
        status =
            measure_vectors(weight->values, weight->values.length / filters.count, 1, &filters);
    }
    if (status == TN_OK) {
        set_convolutions(m, &planes, &filters, channels);
    }
    free(planes.lengths);
    free(filters.lengths);
    return status;
}
