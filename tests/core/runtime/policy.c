#include "core/remote/fixture.h"

static void assert_policy(const tn_device *device, tn_dtype float_dtype, tn_dtype int_dtype)
{
    assert_int_equal(tn_device_policy(device).float_dtype, float_dtype);
    assert_int_equal(tn_device_policy(device).int_dtype, int_dtype);
}

TEST(it_is_per_runtime_and_device_and_shared_with_the_twin)
{
    tn_runtime *other = sandbox_runtime(REMOTE_SECTION);
    assert_policy(remote, TN_DTYPE_NONE, TN_DTYPE_NONE);
    assert_ok(tn_set_default_float_dtype(remote, TN_BF16));
    assert_ok(tn_set_default_int_dtype(tn_device_autodiff(remote), TN_U8));
    assert_policy(remote, TN_BF16, TN_U8);
    assert_policy(tn_device_autodiff(remote), TN_BF16, TN_U8);
    assert_policy(tn_runtime_device(runtime, "remote:1"), TN_DTYPE_NONE, TN_DTYPE_NONE);
    assert_policy(tn_runtime_device(other, "remote"), TN_DTYPE_NONE, TN_DTYPE_NONE);
    tn_runtime_release(other);
}

TEST(snapshots_and_tensors_never_change)
{
    tn_tensor *earlier = tn_ones(TN_SHAPE(1), TN_OPTIONS(.device = cpu));
    assert_ok(tn_set_default_dtypes(cpu, TN_F16, TN_I64));
    tn_policy snapshot = tn_device_policy(cpu);
    assert_ok(tn_set_default_dtypes(cpu, TN_F64, TN_I8));
    assert_int_equal(snapshot.float_dtype, TN_F16);
    assert_int_equal(tn_tensor_dtype(earlier), TN_F32);
    assert_int_equal(tn_tensor_dtype(tn_zeros_like(earlier)), TN_F32);
}

TEST(a_refused_update_changes_nothing)
{
    fixture_open("", "few_dtypes = true");
    assert_ok(tn_set_default_dtypes(remote, TN_F16, TN_I16));
    assert_fails(tn_set_default_dtypes(remote, TN_F32, TN_F32), TN_ERR_KIND_MISMATCH,
                 "expected kind Int, got dtype f32");
    assert_fails(tn_set_default_dtypes(remote, TN_F32, TN_U16), TN_ERR_UNSUPPORTED_DTYPE,
                 "u16 cannot be a default dtype of remote:0, which cannot store it");
    assert_fails(tn_set_default_dtypes(remote, TN_F64, TN_I32), TN_ERR_UNSUPPORTED_DTYPE,
                 "f64 cannot be a default dtype of remote:0, which cannot compute on it");
    assert_fails(tn_set_default_float_dtype(remote, TN_F8E4M3), TN_ERR_UNSUPPORTED_DTYPE, "f8e4m3");
    assert_fails(tn_set_default_float_dtype(remote, TN_QFLOAT), TN_ERR_UNSUPPORTED_DTYPE, "qfloat");
    assert_fails(tn_set_default_int_dtype(remote, TN_BOOL), TN_ERR_KIND_MISMATCH, "bool");
    assert_policy(remote, TN_F16, TN_I16);
}

TEST(the_config_sets_it_for_a_backend_or_one_device)
{
    fixture_open("", "[device.remote]\nfloat_dtype = f16\nint_dtype = i64\n"
                     "[device.remote:1]\nfloat_dtype = bf16");
    assert_policy(remote, TN_F16, TN_I64);
    assert_policy(tn_runtime_device(runtime, "remote:1"), TN_BF16, TN_I64);
    assert_policy(cpu, TN_DTYPE_NONE, TN_DTYPE_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(it_is_per_runtime_and_device_and_shared_with_the_twin),
        FIXTURE_TEST(snapshots_and_tensors_never_change),
        FIXTURE_TEST(a_refused_update_changes_nothing),
        FIXTURE_TEST(the_config_sets_it_for_a_backend_or_one_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
