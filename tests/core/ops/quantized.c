#include "core/remote/fixture.h"

static tn_tensor *sample(tn_device *device, tn_scheme scheme, int64_t block, tn_shape shape)
{
    return tn_to_device(tn_quantize(tn_normal(shape, 3, ON(cpu, TN_F32)), scheme, block), device);
}

static tn_tensor *expanded(const tn_tensor *x)
{
    return tn_dequantize(x, TN_F32);
}

TEST(a_view_equals_that_view_of_the_dequantized_values)
{
    static const char *const views[][2] = {{"transpose", "axis0=0 axis1=2"},
                                           {"slice", "axis=1 step=-2"},
                                           {"permute", "axes=1,0,2"},
                                           {"contiguous", ""},
                                           {"slice", "axis=2 start=1"},
                                           {"slice", "axis=1 start=2"},
                                           {"flip", ""},
                                           {"reshape", "shape=-1"}};
    for (int i = 0; i < 2 * (TN_SCHEME_COUNT - 1); i++) {
        tn_scheme scheme = (tn_scheme)(1 + i / 2);
        tn_tensor *x =
            sample(i % 2 ? remote : cpu, scheme,
                   scheme == TN_SCHEME_NESTED ? 16 : (int64_t)(i % 3) * 2, TN_SHAPE(3, 5, 7));
        tn_tensor *plain = expanded(x);
        for (size_t step = 0; step < COUNT_OF(views); step++) {
            x = by_name(views[step][0], INPUTS(x), views[step][1]);
            plain = by_name(views[step][0], INPUTS(plain), views[step][1]);
            assert_int_equal(tn_tensor_dtype(x), step < 5 ? TN_QFLOAT : TN_F32);
            assert_same(step < 5 ? expanded(x) : x, plain);
        }
    }
}

TEST(its_parts_come_apart_and_go_together_again)
{
    static const tn_dtype value_dtypes[] = {0,         TN_I8, TN_U8, TN_F8E4M3, TN_F6E2M3,
                                            TN_F4E2M1, TN_U8, TN_U8, TN_U8,     TN_U8};
    static const int64_t row_lengths[] = {0, 5, 3, 5, 8, 6, 3, 3, 3, 3};
    static const int64_t row_scales[] = {0, 3, 3, 3, 3, 3, 3, 6, 40, 3};
    for (tn_scheme scheme = 1; scheme < TN_SCHEME_COUNT; scheme++) {
        int64_t block = scheme == TN_SCHEME_NESTED ? 16 : 2;
        tn_tensor *x =
            tn_transpose(tn_slice(sample(cpu, scheme, block, TN_SHAPE(6, 5)), 0, 1, 6, 2), 0, 1);
        tn_quantization format = {.size = sizeof format};
        assert_ok(tn_tensor_quantization(x, &format));
        assert_true(format.scheme == scheme && format.axis == 0 && format.block == block);
        assert_int_equal(tn_scheme_from_name(tn_scheme_name(scheme)), scheme);
        tn_tensor *values = tn_from_host_buffer(tn_to_host_buffer(tn_quantized_values(x)),
                                                TN_SHAPE(3, row_lengths[scheme]), remote);
        tn_tensor *scales = tn_to_device(tn_quantized_scales(x), remote);
        assert_int_equal(tn_tensor_dtype(values), value_dtypes[scheme]);
        assert_int_equal(tn_tensor_dtype(scales), format.scale_dtype);
        assert_shape(scales, TN_SHAPE(3, row_scales[scheme]));
        assert_same(expanded(tn_from_quantized(values, scales, TN_SHAPE(5, 3), &format)),
                    expanded(x));
        assert_refused(tn_from_quantized(values, scales, TN_SHAPE(5, 4), &format), TN_ERR_SHAPE,
                       "expected values");
        assert_refused(tn_from_quantized(tn_cast(values, TN_F32), scales, TN_SHAPE(5, 3), &format),
                       TN_ERR_DTYPE_MISMATCH, "values");
    }
}

TEST(its_primitive_has_values_and_scales_on_the_same_memory)
{
    tn_tensor *x = sample(cpu, TN_SCHEME_Q8, 0, TN_SHAPE(2, 4));
    const void *values = address_of(tn_quantized_values(x));
    tn_primitive *primitive = tn_into_primitive(x, tn_device_backend(cpu), TN_BRIDGE_QFLOAT);
    tn_primitive_info info = {.size = sizeof info};
    assert_ok(tn_primitive_describe(primitive, &info));
    assert_true(info.scheme == TN_SCHEME_Q8 && info.quantized_axis == 1 && !info.writable);
    assert_ok(tn_primitive_describe(tn_primitive_values(primitive), &info));
    assert_ptr_equal(info.buffer, values);
    assert_ok(tn_primitive_describe(tn_primitive_scales(primitive), &info));
    assert_true(info.dtype == TN_F32 && info.shape.rank == 0);
    assert_refused(tn_primitive_scales(tn_primitive_values(primitive)), TN_ERR_KIND_MISMATCH,
                   "quantized");
}

/* Small whole numbers are exact in mxfp8, and so is every product of them. */
static tn_tensor *whole_numbers(tn_shape shape, uint64_t seed)
{
    return tn_floor(tn_mul_scalar(tn_uniform(shape, seed, ON(cpu, TN_F32)), TN_INT(7)));
}

TEST(products_and_take_work_in_each_orientation_without_expanding)
{
    tn_tensor *w = whole_numbers(TN_SHAPE(2100, 2100), 1);
    tn_tensor *x = whole_numbers(TN_SHAPE(2, 1, 2100), 2);
    tn_tensor *bias = whole_numbers(TN_SHAPE(2100), 3);
    tn_tensor *picks = vector_of(cpu, TN_I32, VALUES(5, -1));
    tn_tensor *q = tn_quantize(w, TN_SCHEME_MXFP8, 32);
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(cpu, &stats));
    assert_ok(tn_device_set_memory_limit(cpu, stats.in_use + tn_tensor_bytes(w) / 2));
    for (int turned = 0; turned < 2; turned++) {
        assert_same(tn_matmul(x, q), tn_matmul(x, w));
        assert_same(tn_linear(x, q, bias), tn_linear(x, w, bias));
        assert_same(tn_matmul(q, bias), tn_matmul(w, bias));
        assert_same(tn_matmul(q, tn_transpose(x, 1, 2)), tn_matmul(w, tn_transpose(x, 1, 2)));
        assert_same(tn_take(q, picks, 0), tn_take(w, picks, 0));
        assert_same(tn_take(q, picks, 1), tn_take(w, picks, 1));
        q = tn_transpose(q, 0, 1);
        w = tn_transpose(w, 0, 1);
    }
}

TEST(a_format_that_no_scheme_has_is_refused)
{
    static const struct {
        tn_quantization format;
        tn_status status;
        const char *part;
    } cases[] = {
        {{.scheme = TN_SCHEME_AFFINE, .bits = 1}, TN_ERR_INVALID_ARGUMENT, "2 to 8 bits"},
        {{.scheme = TN_SCHEME_CENTERED, .bits = 9}, TN_ERR_INVALID_ARGUMENT, "2 to 8 bits"},
        {{.scheme = TN_SCHEME_NL4, .bits = 5}, TN_ERR_INVALID_ARGUMENT, "expected 4 bits"},
        {{.scheme = TN_SCHEME_Q8, .bits = 4}, TN_ERR_INVALID_ARGUMENT, "expected 8 bits"},
        {{.scheme = TN_SCHEME_NESTED, .block = 64}, TN_ERR_INVALID_ARGUMENT, "16 or 32"},
        {{.scheme = TN_SCHEME_NESTED, .block = 0}, TN_ERR_INVALID_ARGUMENT, "16 or 32"},
        {{.scheme = TN_SCHEME_Q4, .scale_dtype = TN_F16}, TN_ERR_DTYPE_MISMATCH, "scales of f32"},
        {{.scheme = TN_SCHEME_NL4, .scale_dtype = TN_BF16}, TN_ERR_DTYPE_MISMATCH, "f16 or f32"},
        {{.scheme = TN_SCHEME_NL4, .scale_dtype = (tn_dtype)999},
         TN_ERR_DTYPE_MISMATCH,
         "f16 or f32"},
    };
    tn_tensor *x = whole_numbers(TN_SHAPE(2, 3), 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tn_quantization format = cases[i].format;
        format.size = sizeof format;
        assert_refused(tn_quantize_with(x, &format), cases[i].status, cases[i].part);
    }
    assert_refused(tn_quantize_with(x, NULL), TN_ERR_INVALID_ARGUMENT, "schemes");
    assert_refused(by_name("quantize", INPUTS(x), "scheme=affine bits=4294967300"),
                   TN_ERR_INVALID_ARGUMENT, "2 to 8 bits");
}

TEST(other_ops_dequantize_first_and_nothing_writes_to_it)
{
    tn_tensor *plain = whole_numbers(TN_SHAPE(2, 3), 1);
    tn_tensor *half = tn_cast(plain, TN_F16);
    tn_tensor *q = tn_quantize(tn_to_device(half, remote), TN_SCHEME_MXFP8, 32);
    char byte = 0;
    assert_int_equal(tn_tensor_kind(q), TN_KIND_FLOAT);
    assert_same(tn_neg(q), tn_neg(plain));
    assert_same(tn_add(q, tn_to_device(half, remote)), tn_add(half, half));
    assert_same(tn_linear(tn_to_device(half, remote), q, TN_NO_TENSOR),
                tn_linear(half, half, TN_NO_TENSOR));
    assert_same(tn_zeros_like(q), tn_zeros_like(plain));
    assert_shape(expanded(sample(cpu, TN_SCHEME_Q4, 0, TN_SHAPE(2, 0))), TN_SHAPE(2, 0));
    assert_fails(tn_assign(q, q), TN_ERR_READ_ONLY, "quantized");
    assert_fails(tn_to_bytes(q, &byte, 0), TN_ERR_UNSUPPORTED_DTYPE, "tn_dequantize");
    assert_refused(expanded(plain), TN_ERR_KIND_MISMATCH, "expected a quantized tensor");
    assert_refused(tn_dequantize(q, TN_F8E4M3), TN_ERR_UNSUPPORTED_DTYPE, "f8e4m3");
    assert_refused(tn_quantize(plain, TN_SCHEME_Q8, -1), TN_ERR_INVALID_ARGUMENT, "block");
    assert_refused(tn_quantize(plain, TN_SCHEME_NONE, 1), TN_ERR_INVALID_ARGUMENT, "schemes");
    assert_refused(tn_matmul(tn_to_device(plain, remote), q), TN_ERR_SHAPE, "inner sizes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_view_equals_that_view_of_the_dequantized_values),
        FIXTURE_TEST(its_parts_come_apart_and_go_together_again),
        FIXTURE_TEST(its_primitive_has_values_and_scales_on_the_same_memory),
        FIXTURE_TEST(products_and_take_work_in_each_orientation_without_expanding),
        FIXTURE_TEST(a_format_that_no_scheme_has_is_refused),
        FIXTURE_TEST(other_ops_dequantize_first_and_nothing_writes_to_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
