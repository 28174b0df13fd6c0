/* The int8 products, against plain loops. They need no other library, and so also run in a cross
 * build. */
#include "samples.h"

static sample draw_bytes(tn_dtype dtype, tn_shape shape)
{
    return dtype == TN_I8 ? draw_sample(dtype, shape, -128, 127)
                          : draw_sample(dtype, shape, 0, 255);
}

TEST(products_are_exact_for_any_sizes_signs_and_zero_points)
{
    for (int round = 0; round < 160; round++) {
        const int64_t m = draw_int(1, 14), n = draw_int(1, 70);
        const int64_t k = round < 8 ? draw_int(1020, 1100) : draw_int(1, 70);
        const tn_dtype a_dtype = round % 2 ? TN_I8 : TN_U8, b_dtype = round / 2 % 2 ? TN_I8 : TN_U8;
        const int64_t a_zeros = draw_int(0, 1) ? m : 1, b_zeros = draw_int(0, 1) ? n : 1;
        const sample a = draw_bytes(a_dtype, TN_SHAPE(m, k));
        const sample b = draw_bytes(b_dtype, TN_SHAPE(k, n));
        const sample a_zero = draw_bytes(a_dtype, TN_SHAPE(a_zeros));
        const sample b_zero = draw_bytes(b_dtype, TN_SHAPE(b_zeros));
        double *c = new_zeros(m * n);
        for (int64_t i = 0; i < m * n; i++) {
            for (int64_t term = 0; term < k; term++) {
                c[i] += (a.values[i / n * k + term] - a_zero.values[i / n % a_zeros]) *
                        (b.values[term * n + i % n] - b_zero.values[i % n % b_zeros]);
            }
        }
        assert_values(tn_matmul_int8(a.tensor, b.tensor, a_zero.tensor, b_zero.tensor), c, 0);
        forget_samples();
    }
}

/* The reference is the f64 convolution, which images.c holds against a plain loop. */
TEST(convolutions_are_exact_whether_dense_or_depthwise)
{
    for (int round = 0; round < 24; round++) {
        const int64_t channels = draw_int(2, 5), groups = round % 3 ? channels : 1;
        const tn_dtype dtype = round % 2 ? TN_I8 : TN_U8;
        const tn_tensor *x =
            draw_bytes(dtype, TN_SHAPE(1, channels, draw_int(3, 9), draw_int(3, 40))).tensor;
        const tn_tensor *w = draw_bytes(TN_I8, TN_SHAPE(channels, channels / groups, 3, 3)).tensor;
        const tn_tensor *zero = draw_bytes(dtype, TN_SHAPE(1)).tensor;
        const tn_list stride = TN_LIST(draw_int(1, 2)), one = TN_LIST(1);
        const tn_tensor *centred = tn_sub(tn_cast(x, TN_F64), tn_cast(zero, TN_F64));
        assert_values(
            tn_conv2d_int8(x, w, TN_NO_TENSOR, zero, TN_NO_TENSOR, stride, one, one, groups),
            values_of(
                tn_conv2d(centred, tn_cast(w, TN_F64), TN_NO_TENSOR, stride, one, one, groups)),
            0);
        forget_samples();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(products_are_exact_for_any_sizes_signs_and_zero_points),
        SAMPLE_TEST(convolutions_are_exact_whether_dense_or_depthwise),
    };
    return RUN_ON_EACH_ISA(tests) + RUN_WITH_KEYS("threads = 1", tests);
}
