/* An op that has nothing but its composition, as mish has, and that is newer than some kernels. */
#include "core/remote/fixture.h"

static tn_tensor *samples(tn_device *device, tn_dtype dtype)
{
    return vector_of(device, dtype, VALUES(-20, -1.5, 0, 0.25, 3, 50));
}

static tn_tensor *by_formula(const tn_tensor *x)
{
    return tn_mul(x, tn_tanh(tn_softplus(x)));
}

TEST(it_runs_on_every_backend)
{
    tn_op_info info = {.size = sizeof info};
    assert_ok(tn_op_describe("mish", &info));
    assert_true(info.composite);
    assert_int_equal(tn_device_route(cpu, TN_OP_MISH, TN_F16), TN_ROUTE_COMPOSED);
    assert_int_equal(tn_device_route(remote, TN_OP_MISH, TN_F32), TN_ROUTE_FALLBACK);
    tn_tensor *expected = by_formula(samples(cpu, TN_F32));
    assert_same(tn_mish(samples(cpu, TN_F32)), expected);
    assert_same(tn_mish(samples(cpu, TN_BF16)), tn_cast(expected, TN_BF16));
    assert_same(tn_mish(samples(remote, TN_F32)), expected);
    assert_int_equal(tn_device_route_count(remote, TN_OP_NONE, TN_ROUTE_FALLBACK), 1);
}

static tn_tensor *gradient_through(tn_tensor *(*op)(const tn_tensor *), const tn_tensor *x)
{
    tn_tensor *leaf = tn_require_grad(tn_to_device(x, tn_device_autodiff(tn_tensor_device(x))));
    return gradient_of(tn_sum(op(leaf), TN_ALL_AXES, false), leaf);
}

TEST(its_gradient_is_that_of_its_parts_and_rounds_once)
{
    tn_tensor *expected = gradient_through(by_formula, samples(cpu, TN_F32));
    assert_same(gradient_through(tn_mish, samples(cpu, TN_F32)), expected);
    assert_same(gradient_through(tn_mish, samples(cpu, TN_F16)), tn_cast(expected, TN_F16));
    assert_same(gradient_through(tn_mish, samples(remote, TN_F32)), expected);
}

TEST(a_kernel_for_it_counts_only_if_it_was_written_for_a_release_that_has_it)
{
    fixture_open("fallback = allow", "kernels = true\nminor = 0");
    assert_int_equal(tn_device_route(remote, TN_OP_MISH, TN_F32), TN_ROUTE_FALLBACK);
    require(tn_mish(samples(remote, TN_F32)));
    assert_int_equal(seen->kernel_calls, 0);

    fixture_open("fallback = error", "kernels = true\nminor = 1");
    assert_int_equal(tn_device_route(remote, TN_OP_MISH, TN_F32), TN_ROUTE_NATIVE);
    assert_values(tn_mish(vector_of(remote, TN_F32, VALUES(0, 50))), 0, 50);
    assert_int_equal(seen->kernel_calls, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(it_runs_on_every_backend),
        FIXTURE_TEST(its_gradient_is_that_of_its_parts_and_rounds_once),
        FIXTURE_TEST(a_kernel_for_it_counts_only_if_it_was_written_for_a_release_that_has_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
