/* matmul and linear, at the sizes where their methods and blocks change. */
#include <math.h>

#include "samples.h"

typedef struct sizes {
    int64_t batch, m, n, k;
} sizes;

/* b is [k, n], or [n, k] for linear. An operand with a step of 0 serves the whole batch. */
static double *plain_product(sizes s, const double *a, int64_t a_step, const double *b,
                             int64_t b_step, bool is_linear)
{
    double *c = new_zeros(s.batch * s.m * s.n);
    for (int64_t row = 0; row < s.batch * s.m; row++) {
        const double *x = a + row / s.m * a_step + row % s.m * s.k, *w = b + row / s.m * b_step;
        for (int64_t k = 0; k < s.k; k++) {
            for (int64_t j = 0; j < s.n; j++) {
                c[row * s.n + j] += x[k] * w[is_linear ? j * s.k + k : k * s.n + j];
            }
        }
    }
    return c;
}

static void check_matmul(tn_dtype dtype, sizes s)
{
    const int64_t a_batch = draw_int(0, 3) ? s.batch : 1;
    const int64_t b_batch = a_batch == 1 || draw_int(0, 2) ? s.batch : 1;
    const sample a = draw_sample(dtype, TN_SHAPE(a_batch, s.m, s.k), -9, 9);
    const sample b = draw_sample(dtype, TN_SHAPE(b_batch, s.k, s.n), -9, 9);
    const tn_shape b_shape = TN_SHAPE(draw_int(0, 1) ? s.batch : b_batch, s.k, s.n);
    assert_values(tn_matmul(a.tensor, tn_broadcast_to(b.tensor, b_shape)),
                  plain_product(s, a.values, a_batch > 1 ? s.m * s.k : 0, b.values,
                                b_batch > 1 ? s.k * s.n : 0, false),
                  0);
    forget_samples();
}

static void check_linear(tn_dtype dtype, sizes s)
{
    s.batch = 1;
    const sample x = draw_sample(dtype, TN_SHAPE(s.m, s.k), -9, 9);
    const sample weight = draw_sample(dtype, TN_SHAPE(s.n, s.k), -9, 9);
    const sample bias = draw_sample(dtype, TN_SHAPE(s.n), -99, 99);
    double *expected = plain_product(s, x.values, 0, weight.values, 0, true);
    assert_values(tn_linear(x.tensor, weight.tensor, TN_NO_TENSOR), expected, 0);
    for (int64_t i = 0; i < s.m * s.n; i++) {
        expected[i] += bias.values[i % s.n];
    }
    assert_values(tn_linear(x.tensor, weight.tensor, bias.tensor), expected, 0);
    forget_samples();
}

static int64_t draw_size(void)
{
    return draw_int(0, 4) == 0 ? 1 : draw_int(0, 4) == 0 ? 16 * draw_int(1, 4) : draw_int(2, 40);
}

TEST(small_products_are_exact_in_every_dtype_and_layout)
{
    for (int round = 0; round < 1200; round++) {
        const sizes s = {draw_int(1, 3), draw_size(), draw_size(), draw_size()};
        (round % 5 == 0 ? check_linear : check_matmul)(numeric_dtypes[round % 12], s);
    }
}

TEST(tiny_products_of_every_size_are_exact)
{
    for (int64_t i = 0; i < 250; i++) {
        const sizes s = {draw_int(1, 2), 1 + i % 5, 1 + i / 5 % 5, 1 + i / 25 % 5};
        check_matmul(i < 125 ? TN_F32 : TN_F64, s);
        check_linear(i < 125 ? TN_F32 : TN_F64, s);
    }
}

TEST(products_that_cross_blocks_and_threads_are_exact)
{
    const sizes cases[] = {{1, 26, 150, 800}, {1, 800, 9, 400},  {2, 50, 270, 33}, {40, 9, 20, 30},
                           {1, 1, 4200, 70},  {1, 1, 37, 9000},  {1, 1, 300, 700}, {2, 1, 500, 300},
                           {1, 900, 1, 200},  {1, 1, 1, 100000}, {1, 3, 2, 5000},  {700, 3, 4, 2},
                           {1, 330, 2400, 70}};
    const tn_dtype dtypes[] = {TN_F32, TN_F64, TN_F16, TN_BF16, TN_I8, TN_U64};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t j = 0; j < COUNT_OF(dtypes); j++) {
            check_matmul(dtypes[j], cases[i]);
            check_linear(dtypes[j], cases[i]);
        }
    }
}

TEST(large_products_are_exact_with_either_operand_transposed)
{
    const sizes s = {1, 259, 270, 257};
    const sample a = draw_sample(TN_F32, TN_SHAPE(s.m, s.k), -9, 9);
    const sample b = draw_sample(TN_F32, TN_SHAPE(s.k, s.n), -9, 9);
    double *expected = plain_product(s, a.values, 0, b.values, 0, false);
    for (int form = 0; form < 8; form++) {
        tn_tensor *operands[] = {a.tensor, b.tensor};
        for (int i = 0; i < 2; i++) {
            const int axis = form >> i & 1;
            tn_tensor *x = tn_cast(operands[i], form & 4 ? TN_F64 : TN_F32);
            operands[i] = tn_transpose(tn_contiguous(tn_transpose(x, 0, axis)), 0, axis);
        }
        assert_values(tn_matmul(operands[0], operands[1]), expected, 0);
    }
    const sample bias = draw_sample(TN_F32, TN_SHAPE(s.n), -99, 99);
    for (int64_t i = 0; i < s.m * s.n; i++) {
        expected[i] += bias.values[i % s.n];
    }
    tn_tensor *weight = tn_contiguous(tn_transpose(b.tensor, 0, 1));
    assert_values(tn_linear(tn_contiguous(a.tensor), weight, bias.tensor), expected, 0);
}

TEST(wide_ints_wrap_without_losing_low_bits)
{
    const uint64_t a[] = {UINT64_MAX - 2, 0x123456789abcdef1}, b[] = {0xfedcba9876543211, 77};
    const tn_options *u64 = TN_OPTIONS(.dtype = TN_U64);
    const uint64_t *got = bytes_of(tn_matmul(tn_from_bytes(a, sizeof a, TN_SHAPE(2), u64),
                                             tn_from_bytes(b, sizeof b, TN_SHAPE(2), u64)));
    assert_int_equal(*got, a[0] * b[0] + a[1] * b[1]);
}

TEST(a_sum_longer_than_f32_can_count_stays_accurate)
{
    const int64_t k = 20000000;
    tn_tensor *one = tn_ones(TN_SHAPE(1, 1), NULL);
    tn_tensor *c = tn_matmul(tn_broadcast_to(one, TN_SHAPE(1, k)), tn_ones(TN_SHAPE(k, 1), NULL));
    assert_values(c, (double[]){(double)k}, 0);
}

TEST(nan_and_infinity_reach_only_their_own_row_and_column)
{
    for (int round = 0; round < 80; round++) {
        const sizes s = {1, draw_size(), draw_size(), draw_size()};
        double *a = new_zeros(s.m * s.k), *b = new_zeros(s.k * s.n);
        a[draw_int(0, s.m * s.k - 1)] = INFINITY;
        b[draw_int(0, s.k * s.n - 1)] = round % 3 ? NAN : -1;
        const tn_dtype dtype = numeric_dtypes[round % FLOAT_DTYPES];
        assert_values(tn_matmul(sample_of(a, dtype, TN_SHAPE(s.m, s.k)).tensor,
                                sample_of(b, dtype, TN_SHAPE(s.k, s.n)).tensor),
                      plain_product(s, a, 0, b, 0, false), 0);
        forget_samples();
    }
}

TEST(every_run_gives_the_same_bits)
{
    const int64_t rows[] = {1, 40, 300};
    tn_tensor *b = tn_normal(TN_SHAPE(700, 300), 1, NULL);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        tn_tensor *a = tn_normal(TN_SHAPE(rows[i], 700), 2, NULL), *first = tn_matmul(a, b);
        for (int run = 0; run < 5; run++) {
            assert_memory_equal(bytes_of(tn_matmul(a, b)), bytes_of(first), tn_tensor_bytes(first));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(small_products_are_exact_in_every_dtype_and_layout),
        SAMPLE_TEST(tiny_products_of_every_size_are_exact),
        SAMPLE_TEST(products_that_cross_blocks_and_threads_are_exact),
        SAMPLE_TEST(large_products_are_exact_with_either_operand_transposed),
        SAMPLE_TEST(wide_ints_wrap_without_losing_low_bits),
        SAMPLE_TEST(a_sum_longer_than_f32_can_count_stays_accurate),
        SAMPLE_TEST(nan_and_infinity_reach_only_their_own_row_and_column),
        SAMPLE_TEST(every_run_gives_the_same_bits),
    };
    return RUN_ON_EACH_ISA(tests);
}
