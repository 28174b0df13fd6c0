#include "core/remote/fixture.h"

#include <math.h>

static tn_dtype dtype_made(const tn_options *options)
{
    return tn_tensor_dtype(tn_zeros(TN_SHAPE(1), options));
}

TEST(every_form_of_options_settles_device_and_dtype)
{
    tn_runtime *chosen = sandbox_runtime("[tenon]\ndevice = cpu\n[device.cpu]\nfloat_dtype = f64");
    assert_ok(tn_runtime_set_default(chosen));
    assert_ptr_equal(tn_tensor_device(tn_ones(TN_SHAPE(1), NULL)), tn_runtime_device(chosen, NULL));
    tn_runtime_release(chosen);
    assert_int_equal(dtype_made(NULL), TN_F64);
    assert_int_equal(dtype_made(TN_OPTIONS(.dtype = TN_U8)), TN_U8);
    assert_int_equal(dtype_made(TN_OPTIONS(.kind = TN_KIND_INT)), TN_I32);
    assert_int_equal(dtype_made(TN_OPTIONS(.kind = TN_KIND_BOOL)), TN_BOOL);
    assert_int_equal(dtype_made(TN_OPTIONS(.device = remote)), TN_F32);
    assert_ok(tn_set_default_dtypes(remote, TN_BF16, TN_I16));
    assert_int_equal(dtype_made(TN_OPTIONS(.device = remote)), TN_BF16);
    assert_int_equal(dtype_made(TN_OPTIONS(.device = remote, .kind = TN_KIND_INT)), TN_I16);
    assert_int_equal(dtype_made(TN_OPTIONS(.device = remote, .dtype = TN_I8, .kind = TN_KIND_INT)),
                     TN_I8);
    assert_int_equal(tn_tensor_dtype(tn_uniform(TN_SHAPE(2), 1, TN_OPTIONS(.device = remote))),
                     TN_BF16);

    tn_options by_function;
    tn_options_init(&by_function, sizeof by_function);
    assert_int_equal(dtype_made(&by_function), TN_F64);
}

TEST(bad_options_are_refused)
{
    assert_refused(
        tn_ones(TN_SHAPE(1), TN_OPTIONS(.device = tn_runtime_device(runtime, "remote:7"))),
        TN_ERR_NO_DEVICE, "remote:7");
    assert_refused(
        tn_ones(TN_SHAPE(1), TN_OPTIONS(.device = cpu, .dtype = TN_I8, .kind = TN_KIND_FLOAT)),
        TN_ERR_KIND_MISMATCH, "expected kind Float, got dtype i8");
    assert_refused(tn_ones(TN_SHAPE(1), TN_OPTIONS(.device = cpu, .kind = (tn_kind)9)),
                   TN_ERR_INVALID_ARGUMENT, "kind");
    assert_refused(tn_ones(TN_SHAPE(1), &(tn_options){.device = cpu}), TN_ERR_INVALID_ARGUMENT,
                   "TN_OPTIONS");
}

TEST(bad_shapes_are_refused_whatever_failed_before)
{
    const tn_shape shapes[] = {
        TN_SHAPE(2, -1),     TN_SHAPE(INT64_MAX, 2), TN_SHAPE(0, 1LL << 40, 1LL << 40),
        TN_SHAPE(1LL << 62), {.rank = 17},           {.rank = -1}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        tn_set_error(TN_ERR_IO, "earlier");
        assert_null(tn_empty(shapes[i], ON(cpu, TN_F32)));
        assert_error(TN_ERR_SHAPE, "empty: ");
        assert_refused(tn_phantom(shapes[i], ON(cpu, TN_F32)), TN_ERR_SHAPE, "tn_phantom: ");
    }
    assert_values(
        tn_ones(TN_SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2), ON(cpu, TN_F32)), 1, 1);
    assert_int_equal(tn_tensor_count(tn_ones(TN_SHAPE(3, 0), ON(remote, TN_F32))), 0);
}

TEST(every_dtype_is_filled_without_a_kernel)
{
    fixture_open("fallback = error", "");
    for (tn_dtype dtype = 1; dtype < TN_QFLOAT; dtype++) {
        double zero = dtype == TN_F8E8M0 ? 0x1p-127 : 0;
        tn_tensor *ones = tn_ones(TN_SHAPE(5), ON(remote, dtype));
        assert_values(ones, 1, 1, 1, 1, 1);
        assert_values(tn_zeros_like(ones), zero, zero, zero, zero, zero);
        assert_same(tn_ones_like(tn_phantom(TN_SHAPE(5), ON(cpu, dtype))), ones);
    }
}

static tn_scalar stored_as(tn_scalar value, tn_dtype dtype)
{
    tn_scalar out;
    assert_ok(tn_to_scalar(tn_full(TN_SHAPE_SCALAR, value, ON(remote, dtype)), &out));
    return out;
}

TEST(full_is_exact_or_refused)
{
    assert_true(stored_as(TN_INT(INT64_MIN + 1), TN_I64).integer == INT64_MIN + 1);
    assert_true((uint64_t)stored_as(TN_UINT(UINT64_MAX - 1), TN_U64).integer == UINT64_MAX - 1);
    assert_int_equal(stored_as(TN_FLOAT(-3), TN_I8).integer, -3);
    assert_int_equal(stored_as(TN_TRUE, TN_BOOL).type, TN_SCALAR_BOOL);
    /* Through a double, this would round down to a tie and then to even. */
    assert_true(stored_as(TN_INT((1LL << 60) + (1LL << 36) + 1), TN_F32).real == 0x1.000002p60);
    assert_refused(tn_full(TN_SHAPE(1), TN_INT(128), ON(cpu, TN_I8)), TN_ERR_INVALID_ARGUMENT,
                   "from -128 to 127 for dtype i8, got 128");
    assert_refused(tn_full(TN_SHAPE(1), TN_UINT(1ULL << 63), ON(cpu, TN_I64)),
                   TN_ERR_INVALID_ARGUMENT, "i64");
    assert_refused(tn_full(TN_SHAPE(1), TN_FLOAT(0.5), ON(cpu, TN_U8)), TN_ERR_INVALID_ARGUMENT,
                   "0.5");
    assert_refused(tn_full(TN_SHAPE(1), TN_INT(2), ON(cpu, TN_BOOL)), TN_ERR_INVALID_ARGUMENT,
                   "bool");
    assert_refused(tn_full(TN_SHAPE(1), TN_NO_SCALAR, ON(cpu, TN_F32)), TN_ERR_INVALID_ARGUMENT,
                   "none");
}

TEST(arange_counts_as_numpy_does)
{
    const tn_options *here = TN_OPTIONS(.device = remote);
    tn_tensor *ints = tn_arange(TN_INT(7), TN_INT(0), TN_INT(-3), here);
    assert_int_equal(tn_tensor_dtype(ints), TN_I32);
    assert_values(ints, 7, 4, 1);
    assert_values(tn_arange(TN_INT(0), TN_INT(1), TN_FLOAT(0.25), here), 0, 0.25, 0.5, 0.75);
    assert_values(tn_arange(TN_INT(0), TN_FLOAT(2.5), TN_INT(1), ON(remote, TN_U8)), 0, 1, 2);
    assert_shape(tn_arange(TN_INT(3), TN_INT(3), TN_INT(1), here), TN_SHAPE(0));
    uint64_t top[2];
    assert_ok(tn_to_bytes(
        tn_arange(TN_UINT(UINT64_MAX - 2), TN_UINT(UINT64_MAX), TN_INT(1), ON(remote, TN_U64)), top,
        sizeof top));
    assert_true(top[0] == UINT64_MAX - 2 && top[1] == UINT64_MAX - 1);
    tn_tensor *many = tn_arange(TN_INT(0), TN_INT(1100000), TN_INT(1), ON(remote, TN_I64));
    assert_values(tn_slice(many, 0, 1048575, 1048578, 1), 1048575, 1048576, 1048577);
    assert_refused(tn_arange(TN_INT(0), TN_INT(1), TN_INT(0), here), TN_ERR_INVALID_ARGUMENT,
                   "step");
    assert_refused(tn_arange(TN_INT(0), TN_FLOAT(INFINITY), TN_INT(1), here),
                   TN_ERR_INVALID_ARGUMENT, "finite");
    assert_refused(tn_arange(TN_INT(0), TN_INT(300), TN_INT(1), ON(cpu, TN_U8)),
                   TN_ERR_INVALID_ARGUMENT, "299");
    assert_refused(tn_arange(TN_INT(0), TN_INT(3), TN_FLOAT(0.5), ON(cpu, TN_U8)),
                   TN_ERR_INVALID_ARGUMENT, "whole");
    assert_refused(tn_arange(TN_INT(0), TN_FLOAT(1e300), TN_INT(1), here), TN_ERR_SHAPE, "64 bits");
}

TEST(bytes_must_be_exact_and_ignore_the_policy)
{
    float data[] = {1.5F, -2};
    tn_scalar value;
    assert_ok(tn_set_default_float_dtype(cpu, TN_F16));
    tn_tensor *x = tn_from_bytes(data, sizeof data, TN_SHAPE(2), TN_OPTIONS(.device = cpu));
    assert_values(x, 1.5, -2);
    assert_refused(tn_from_bytes(data, 7, TN_SHAPE(2), ON(cpu, TN_F32)), TN_ERR_SHAPE,
                   "expected 8 bytes");
    assert_refused(tn_from_bytes(NULL, 8, TN_SHAPE(2), ON(cpu, TN_F32)), TN_ERR_INVALID_ARGUMENT,
                   "NULL");
    assert_refused(tn_from_bytes("\1\2", 2, TN_SHAPE(2), ON(cpu, TN_BOOL)), TN_ERR_INVALID_ARGUMENT,
                   "got 2 at element 1");
    assert_fails(tn_to_bytes(x, data, 4), TN_ERR_SHAPE, "exactly 8 bytes");
    assert_fails(tn_to_scalar(x, &value), TN_ERR_SHAPE, "expected one element");
    assert_ok(tn_to_bytes(tn_from_bytes(NULL, 0, TN_SHAPE(0), ON(remote, TN_F32)), NULL, 0));
}

TEST(a_phantom_takes_no_memory_and_cannot_be_read)
{
    tn_tensor *huge = tn_phantom(TN_SHAPE(1 << 20, 1 << 20), ON(remote, TN_F32));
    tn_tensor *moved = tn_to_device(tn_matmul(huge, tn_transpose(huge, 0, 1)), cpu);
    tn_tensor *small = tn_phantom(TN_SHAPE(1), ON(cpu, TN_F32));
    float value = 0;
    assert_true(tn_tensor_is_phantom(moved) && !tn_tensor_is_writable(moved));
    assert_int_equal(seen->allocations, 0);
    assert_fails(tn_to_bytes(small, &value, sizeof value), TN_ERR_PHANTOM, "phantom");
    assert_fails(tn_assign(tn_zeros_like(small), small), TN_ERR_PHANTOM, "phantom");
    assert_refused(tn_to_string(small), TN_ERR_PHANTOM, "phantom");
    assert_refused(tn_to_host_buffer(small), TN_ERR_PHANTOM, "phantom");
    assert_refused(tn_nonzero(small), TN_ERR_PHANTOM, "phantom");
    assert_ok(tn_assign(small, tn_zeros_like(small)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_form_of_options_settles_device_and_dtype),
        FIXTURE_TEST(bad_options_are_refused),
        FIXTURE_TEST(bad_shapes_are_refused_whatever_failed_before),
        FIXTURE_TEST(every_dtype_is_filled_without_a_kernel),
        FIXTURE_TEST(full_is_exact_or_refused),
        FIXTURE_TEST(arange_counts_as_numpy_does),
        FIXTURE_TEST(bytes_must_be_exact_and_ignore_the_policy),
        FIXTURE_TEST(a_phantom_takes_no_memory_and_cannot_be_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
