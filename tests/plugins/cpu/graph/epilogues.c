/* A product or a convolution and the elementwise ops after it are one step, with eager's bits. */
#include "twins.h"

#include <math.h>

static twin input(tn_dtype dtype, tn_shape shape)
{
    return twin_input(draw_values(dtype, shape, false));
}

enum { ENDINGS = 4 };

/* Each ending leaves the product's result somewhere else: in the chain's output, in an output of
 * its own, and in scratch memory. The last updates state, which shows an element that is met twice.
 */
static void end_with(int64_t ending, twin y)
{
    const tn_dtype dtype = tn_tensor_dtype(y.of[EAGER]);
    const tn_shape shape = tn_tensor_shape(y.of[EAGER]);
    twin skip = input(dtype, shape), row = input(dtype, TN_SHAPE(shape.dims[shape.rank - 1]));
    twin sum = BOTH(tn_add(tn_relu(tn_add(IT(y), IT(row))), IT(skip)));
    if (ending == 0) {
        twin_output(sum, 0);
        twin_output(BOTH(tn_mul(tn_gelu(IT(sum), true), IT(y))), 0);
    } else if (ending == 1) {
        twin_output(y, 0);
        twin_output(sum, 0);
    } else if (ending == 2) {
        twin_output(BOTH(tn_gt(IT(sum), IT(y))), 0);
    } else {
        twin total = twin_state(draw_values(dtype, shape, false));
        ASSIGN(IT(total), tn_add(IT(total), IT(sum)));
    }
}

/* Tiny, one row, one column, a few rows of packed panels, several blocks, and BLAS. */
static const int64_t sizes[][3] = {{2, 3, 4},     {1, 700, 300},   {150, 200, 1},
                                   {2, 130, 333}, {8, 400, 290},   {53, 70, 200},
                                   {800, 9, 131}, {512, 512, 512}, {310, 150, 700}};

TEST(a_product_hands_each_element_to_its_chain_once)
{
    for (size_t i = 0; i < COUNT_OF(sizes) * ENDINGS; i++) {
        const int64_t m = sizes[i / ENDINGS][0], k = sizes[i / ENDINGS][1];
        const int64_t n = sizes[i / ENDINGS][2];
        const tn_dtype dtype = m == 512 ? TN_F32 : numeric_dtypes[draw_int(0, FLOAT_DTYPES - 1)];
        twins_begin();
        twin x = input(dtype, TN_SHAPE(m, k));
        tn_tensor *weight = draw_values(dtype, TN_SHAPE(n * k), false);
        tn_tensor *bias = draw_values(dtype, TN_SHAPE(n), false);
        end_with((int64_t)(i % ENDINGS),
                 draw_int(0, 1) ? BOTH(tn_linear(IT(x), tn_reshape(weight, TN_SHAPE(n, k)), bias))
                                : BOTH(tn_matmul(IT(x), tn_reshape(weight, TN_SHAPE(k, n)))));
        assert_int_equal(twins_check().steps, 1);
    }
}

TEST(batches_and_views_are_fused_where_the_kernel_reads_them_in_place)
{
    for (int64_t ending = 0; ending < ENDINGS; ending++) {
        for (int form = 0; form < 6; form++) {
            twins_begin();
            twin a = input(TN_F32, TN_SHAPE(2, 3, 5, 40)), b = input(TN_F32, TN_SHAPE(2, 3, 9, 40));
            twin w = input(TN_F32, TN_SHAPE(40, 33)), v = input(TN_F32, TN_SHAPE(40));
            twin y = form == 0   ? BOTH(tn_matmul(IT(a), tn_transpose(IT(b), 2, 3)))
                     : form == 1 ? BOTH(tn_matmul(IT(a), tn_slice(IT(w), 1, 3, 30, 2)))
                     : form == 2 ? BOTH(tn_linear(IT(a), tn_transpose(IT(w), 0, 1), TN_NO_TENSOR))
                     : form == 3 ? BOTH(tn_matmul(IT(v), IT(w)))
                     : form == 4
                         ? BOTH(tn_matmul(tn_transpose(IT(a), 1, 2), IT(w)))
                         : BOTH(tn_matmul(tn_slice(IT(a), 0, 1, 2, 1), tn_transpose(IT(b), 2, 3)));
            end_with(ending, y);
            assert_int_equal(twins_check().steps == 1, form < 4);
        }
    }
}

TEST(a_quantized_product_is_fused_unless_its_chain_writes_in_place)
{
    static const int64_t rows[] = {1, 3, 20};
    for (size_t i = 0; i < COUNT_OF(rows) * ENDINGS; i++) {
        const tn_dtype dtype = numeric_dtypes[draw_int(0, FLOAT_DTYPES - 1)];
        twins_begin();
        twin x = input(dtype, TN_SHAPE(rows[i / ENDINGS], 160));
        tn_tensor *bias = draw_values(dtype, TN_SHAPE(160), false);
        tn_tensor *weight = tn_quantize(draw_values(TN_F32, TN_SHAPE(160, 160), false),
                                        draw_int(0, 1) ? TN_SCHEME_Q8 : TN_SCHEME_MXFP4, 32);
        end_with((int64_t)(i % ENDINGS), draw_int(0, 1) ? BOTH(tn_linear(IT(x), weight, bias))
                                                        : BOTH(tn_matmul(IT(x), weight)));
        assert_int_equal(twins_check().steps, i % ENDINGS == 3 ? 2 : 1);
    }
}

static twin convolve(tn_tensor *image, int64_t filters, int64_t taps, int64_t stride,
                     int64_t groups)
{
    const tn_dtype dtype = tn_tensor_dtype(image);
    const tn_shape shape = TN_SHAPE(filters, tn_tensor_dim(image, 1) / groups, taps, taps);
    tn_tensor *weight = draw_values(dtype, shape, false);
    tn_tensor *bias = draw_values(dtype, TN_SHAPE(filters), false);
    twin x = twin_input(image);
    return BOTH(
        tn_conv2d(IT(x), weight, bias, TN_LIST(stride), TN_LIST(taps / 2), TN_LIST(1), groups));
}

/* Channels, filters, taps, stride and groups: direct, pointwise, depthwise, and Winograd's twice.
 */
TEST(each_method_of_convolution_hands_over_every_element)
{
    static const int64_t cases[][5] = {
        {3, 10, 5, 2, 1}, {20, 30, 1, 1, 2}, {6, 6, 3, 1, 6}, {16, 20, 3, 1, 1}, {32, 34, 3, 1, 2}};
    for (size_t i = 0; i < COUNT_OF(cases) * 2 * ENDINGS; i++) {
        const int64_t *it = cases[i / 2 / ENDINGS];
        const tn_shape shape = TN_SHAPE(draw_int(1, 2), it[0], draw_int(20, 31), draw_int(20, 67));
        twins_begin();
        tn_tensor *image = draw_values(numeric_dtypes[draw_int(0, FLOAT_DTYPES - 1)], shape, false);
        end_with((int64_t)(i % ENDINGS), convolve(image, it[1], it[2], it[3], it[4]));
        assert_int_equal(twins_check().steps, i % ENDINGS == 3 ? 2 : 1);
    }
}

TEST(a_convolution_that_is_redone_for_an_infinity_is_right)
{
    for (int64_t ending = 0; ending < ENDINGS; ending++) {
        twins_begin();
        tn_tensor *image = draw_values(TN_F32, TN_SHAPE(1, 16, 30, 30), false);
        tn_tensor *last = tn_slice(tn_reshape(image, TN_SHAPE(-1)), 0, -1, INT64_MAX, 1);
        assert_ok(tn_assign_bytes(last, &(float){INFINITY}, sizeof(float)));
        end_with(ending, convolve(image, 16, 3, 1, 1));
        twins_check();
    }
}

TEST(a_chain_that_overwrites_the_products_input_is_a_step_of_its_own)
{
    twins_begin();
    twin x = twin_state(draw_values(TN_F32, TN_SHAPE(30, 300), false));
    tn_tensor *weight = draw_values(TN_F32, TN_SHAPE(300, 300), false);
    ASSIGN(IT(x), tn_add(IT(x), tn_matmul(IT(x), weight)));
    require(twins_check().steps > 1);
}

TEST(of_two_products_that_meet_one_takes_the_chain)
{
    twins_begin();
    twin x = input(TN_F32, TN_SHAPE(8, 100));
    tn_tensor *gate = draw_values(TN_F32, TN_SHAPE(100, 200), false), *up = tn_neg(gate);
    twin_output(BOTH(tn_mul(tn_silu(tn_matmul(IT(x), gate)), tn_matmul(IT(x), up))), 0);
    assert_int_equal(twins_check().steps, 2);
}

TEST(a_weights_gradient_leaves_the_optimiser_in_one_piece)
{
    twins_begin();
    twin x = input(TN_F32, TN_SHAPE(8, 100)), error = input(TN_F32, TN_SHAPE(8, 30));
    twin weight = twin_state(draw_values(TN_F32, TN_SHAPE(30, 100), false));
    twin gradient = BOTH(tn_matmul(tn_transpose(IT(error), 0, 1), IT(x)));
    ASSIGN(IT(weight), tn_sub(IT(weight), tn_tanh(IT(gradient))));
    assert_int_equal(twins_check().steps, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_product_hands_each_element_to_its_chain_once),
        SAMPLE_TEST(batches_and_views_are_fused_where_the_kernel_reads_them_in_place),
        SAMPLE_TEST(a_quantized_product_is_fused_unless_its_chain_writes_in_place),
        SAMPLE_TEST(each_method_of_convolution_hands_over_every_element),
        SAMPLE_TEST(a_convolution_that_is_redone_for_an_infinity_is_right),
        SAMPLE_TEST(a_chain_that_overwrites_the_products_input_is_a_step_of_its_own),
        SAMPLE_TEST(of_two_products_that_meet_one_takes_the_chain),
        SAMPLE_TEST(a_weights_gradient_leaves_the_optimiser_in_one_piece),
    };
    return RUN_ON_EACH_ISA(tests);
}
