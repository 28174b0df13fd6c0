/* conv2d and the pools against their definitions. */
#include <math.h>

#include "samples.h"

typedef struct axis {
    int64_t in, taps, stride, padding, dilation;
} axis;

typedef struct problem {
    int64_t batch, groups, channels, filters; /* the last two per group */
    axis y, x;
} problem;

#define BOTH(p, field) TN_LIST((p).y.field, (p).x.field)

static int64_t outputs(axis a)
{
    return (a.in + 2 * a.padding - (a.taps - 1) * a.dilation - 1) / a.stride + 1;
}

/* What a tap of an output's window sees in a plane. */
static double seen(const problem *p, const double *plane, int64_t output, int64_t tap,
                   double padding)
{
    const int64_t width = outputs(p->x);
    const int64_t y = output / width * p->y.stride - p->y.padding + tap / p->x.taps * p->y.dilation;
    const int64_t x = output % width * p->x.stride - p->x.padding + tap % p->x.taps * p->x.dilation;
    return y >= 0 && y < p->y.in && x >= 0 && x < p->x.in ? plane[y * p->x.in + x] : padding;
}

/* `special` replaces one element of the image unless it is 0. */
static sample draw_image(const problem *p, tn_dtype dtype, double special)
{
    const tn_shape shape = TN_SHAPE(p->batch, p->groups * p->channels, p->y.in, p->x.in);
    const sample image = draw_sample(dtype, shape, -5, 5);
    if (special == 0) {
        return image;
    }
    double *values = values_of(image.tensor);
    values[draw_int(0, tn_tensor_count(image.tensor) - 1)] = special;
    return sample_of(values, dtype, shape);
}

static void check_conv(problem p, tn_dtype dtype, double special)
{
    const int64_t filters = p.groups * p.filters, taps = p.y.taps * p.x.taps;
    const int64_t area = outputs(p.y) * outputs(p.x);
    const sample x = draw_image(&p, dtype, special);
    const sample weight =
        draw_sample(dtype, TN_SHAPE(filters, p.channels, p.y.taps, p.x.taps), -5, 5);
    const sample bias = draw_sample(dtype, TN_SHAPE(filters), -50, 50);
    const bool has_bias = draw_int(0, 2) > 0;
    double *expected = new_zeros(p.batch * filters * area);
    for (int64_t at = 0; at < p.batch * p.groups * area; at++) {
        const int64_t group = at / area, first = group % p.groups * p.filters;
        double *out = expected + group * p.filters * area + at % area;
        for (int64_t k = 0; k < p.channels * taps; k++) {
            const double *plane = x.values + (group * p.channels + k / taps) * p.y.in * p.x.in;
            const double value = seen(&p, plane, at % area, k % taps, 0);
            for (int64_t f = 0; f < p.filters; f++) {
                out[f * area] += value * weight.values[(first + f) * p.channels * taps + k] +
                                 (has_bias && k == 0 ? bias.values[first + f] : 0);
            }
        }
    }
    assert_values(tn_conv2d(x.tensor, weight.tensor, has_bias ? bias.tensor : TN_NO_TENSOR,
                            BOTH(p, stride), BOTH(p, padding), BOTH(p, dilation), p.groups),
                  expected, 0);
    forget_samples();
}

static void check_pool(problem p, tn_dtype dtype, bool is_max, double special)
{
    if (!is_max) {
        p.y.dilation = p.x.dilation = 1;
    }
    const int64_t taps = p.y.taps * p.x.taps, area = outputs(p.y) * outputs(p.x);
    const int64_t count = p.batch * p.groups * p.channels * area;
    const sample x = draw_image(&p, dtype, special);
    const double padding = is_max ? -INFINITY : 0;
    double *expected = new_zeros(count);
    for (int64_t at = 0; at < count; at++) {
        double folded = padding;
        for (int64_t tap = 0; tap < taps; tap++) {
            const double value =
                seen(&p, x.values + at / area * p.y.in * p.x.in, at % area, tap, padding);
            folded = !is_max ? folded + value : value > folded || isnan(value) ? value : folded;
        }
        expected[at] = is_max ? folded : folded / (double)taps;
    }
    assert_values(is_max
                      ? tn_max_pool2d(x.tensor, BOTH(p, taps), BOTH(p, stride), BOTH(p, padding),
                                      BOTH(p, dilation))
                      : tn_avg_pool2d(x.tensor, BOTH(p, taps), BOTH(p, stride), BOTH(p, padding)),
                  expected, 0);
    forget_samples();
}

static axis draw_axis(bool is_pool)
{
    axis a = {.taps = draw_int(1, 4), .stride = draw_int(1, 3), .dilation = draw_int(1, 2)};
    a.padding = draw_int(0, is_pool ? a.taps / 2 : 3);
    a.in = (a.taps - 1) * a.dilation + draw_int(1, draw_int(0, 2) ? 22 : 2);
    return a;
}

static problem draw_problem(bool is_pool)
{
    problem p = {.batch = draw_int(1, 2)};
    p.groups = draw_int(1, 3);
    p.channels = draw_int(1, 3);
    p.filters = draw_int(1, 8);
    p.y = draw_axis(is_pool);
    p.x = draw_axis(is_pool);
    return p;
}

static double draw_special(void)
{
    const double specials[] = {0, 0, 0, NAN, INFINITY, -INFINITY};
    return specials[draw_int(0, COUNT_OF(specials) - 1)];
}

TEST(convolutions_of_any_geometry_are_exact)
{
    for (int round = 0; round < 400; round++) {
        const problem p = draw_problem(false);
        check_conv(p, numeric_dtypes[round % FLOAT_DTYPES], draw_special());
    }
}

TEST(convolutions_that_cross_blocks_and_threads_are_exact)
{
    const problem cases[] = {
        {1, 1, 50, 27, {12, 3, 1, 1, 1}, {13, 3, 1, 1, 1}},   /* deeper than a block */
        {1, 1, 1, 5, {25, 21, 1, 0, 1}, {30, 21, 1, 2, 1}},   /* more taps than a block */
        {2, 2, 40, 26, {15, 1, 1, 0, 1}, {20, 1, 1, 0, 1}},   /* pointwise */
        {1, 1, 3, 16, {50, 7, 2, 3, 1}, {70, 7, 2, 3, 1}},    /* a network's first layer */
        {1, 2, 1, 2, {150, 3, 1, 1, 1}, {131, 3, 1, 1, 1}},   /* depthwise, in bands */
        {1, 2, 1, 1, {3, 3, 500, 500, 1}, {5, 2, 1, 40, 20}}, /* mostly padding */
        {1, 1, 2, 5, {3, 2, INT32_MAX, INT32_MAX, 1}, {5, 3, 1, 1 << 30, 1 << 30}}, /* nearly all */
        {1, 1, 90, 4, {40, 2, 1, 0, 1}, {45, 2, 1, 1, 1}}, /* padded in bands */
    };
    for (size_t i = 0; i < COUNT_OF(cases) * FLOAT_DTYPES; i++) {
        check_conv(cases[i / FLOAT_DTYPES], numeric_dtypes[i % FLOAT_DTYPES], 0);
    }
}

TEST(wide_3_by_3_convolutions_are_exact_and_keep_infinities)
{
    const problem cases[] = {
        {2, 2, 16, 17, {13, 3, 1, 1, 1}, {31, 3, 1, 1, 1}},
        {1, 1, 66, 75, {18, 3, 1, 0, 1}, {34, 3, 1, 0, 1}},
        {3, 1, 17, 16, {12, 3, 1, 2, 1}, {14, 3, 1, 1, 1}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_conv(cases[i], TN_F32, 0);
    }
    check_conv(cases[0], TN_F16, 0);
    check_conv(cases[0], TN_BF16, 0);
    check_conv(cases[0], TN_F32, INFINITY);
}

TEST(pools_of_any_geometry_are_exact)
{
    for (int round = 0; round < 480; round++) {
        const problem p = draw_problem(true);
        check_pool(p, numeric_dtypes[round % FLOAT_DTYPES], round % 8 < 4, draw_special());
    }
    const problem banded = {1, 1, 2, 0, {201, 3, 2, 1, 1}, {150, 3, 2, 1, 1}};
    const problem global = {2, 1, 9, 0, {14, 14, 1, 0, 1}, {14, 14, 1, 0, 1}};
    const problem padded = {1, 1, 2, 0, {4, 41, 1, 20, 1}, {5, 30, 2, 15, 1}};
    for (int is_max = 0; is_max < 2; is_max++) {
        check_pool(banded, TN_F32, is_max, NAN);
        check_pool(global, TN_F16, is_max, 0);
        check_pool(padded, TN_F64, is_max, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(convolutions_of_any_geometry_are_exact),
        SAMPLE_TEST(convolutions_that_cross_blocks_and_threads_are_exact),
        SAMPLE_TEST(wide_3_by_3_convolutions_are_exact_and_keep_infinities),
        SAMPLE_TEST(pools_of_any_geometry_are_exact),
    };
    return RUN_ON_EACH_ISA(tests);
}
