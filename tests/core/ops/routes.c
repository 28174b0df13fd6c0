#include "core/remote/fixture.h"

static uint64_t count_of(tn_op op, tn_route route)
{
    return tn_device_route_count(remote, op, route);
}

static int times_logged(const char *part)
{
    int count = 0;
    for (const char *at = logged(); (at = strstr(at, part)); at++) {
        count++;
    }
    return count;
}

TEST(an_op_runs_on_a_kernel_else_a_composition_else_the_host)
{
    fixture_open("fallback = allow", "kernels = true");
    tn_tensor *x = vector_of(remote, TN_F32, VALUES(0, 0));
    assert_values(tn_exp(x), 1, 1);
    assert_int_equal(seen->kernel_calls, 1);
    assert_values(tn_softmax(x, 0), 0.5, 0.5);
    assert_values(tn_cos(x), 1, 1);
    assert_ptr_equal(tn_tensor_device(tn_cos(x)), remote);
    assert_int_equal(count_of(TN_OP_SOFTMAX, TN_ROUTE_COMPOSED), 1);
    assert_int_equal(count_of(TN_OP_NONE, TN_ROUTE_COMPOSED), 1);
    assert_int_equal(count_of(TN_OP_COS, TN_ROUTE_FALLBACK), 2);
    assert_int_equal(count_of(TN_OP_NONE, TN_ROUTE_FALLBACK), 2);
    assert_string_equal(logged(), "");

    assert_int_equal(tn_device_route(remote, TN_OP_EXP, TN_F32), TN_ROUTE_NATIVE);
    assert_int_equal(tn_device_route(remote, TN_OP_CONCAT, TN_I8), TN_ROUTE_NATIVE);
    assert_int_equal(tn_device_route(remote, TN_OP_EXP, TN_BF16), TN_ROUTE_COMPOSED);
    assert_int_equal(tn_device_route(remote, TN_OP_ATTENTION, TN_F32), TN_ROUTE_COMPOSED);
    assert_int_equal(tn_device_route(remote, TN_OP_EXP, TN_F16), TN_ROUTE_FALLBACK);
    assert_int_equal(tn_device_route(remote, TN_OP_EXP, TN_I32), TN_ROUTE_NONE);
}

TEST(warn_speaks_once_per_op_dtype_and_device)
{
    tn_device *second = tn_runtime_device(runtime, "remote:1");
    for (int i = 0; i < 3; i++) {
        require(tn_neg(tn_ones(TN_SHAPE(2), ON(remote, TN_F32))));
        require(tn_abs(tn_ones(TN_SHAPE(2), ON(remote, TN_F32))));
        require(tn_neg(tn_ones(TN_SHAPE(2), ON(remote, TN_I32))));
        require(tn_neg(tn_ones(TN_SHAPE(2), ON(second, TN_F32))));
    }
    assert_int_equal(times_logged("remote:0 has no kernel for neg on f32"), 1);
    assert_int_equal(times_logged("falls back to cpu:0"), 4);
    assert_int_equal(count_of(TN_OP_NEG, TN_ROUTE_FALLBACK), 6);
}

TEST(without_a_way_to_run_the_error_says_what_to_change)
{
    static const char *const cases[][3] = {
        {"fallback = error", "", "neg on f32, and the config says fallback = error"},
        {"host = remote", "", "is the host backend itself"},
        {"host = off", "[backend.off]\nenabled = false", "there is no host backend"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fixture_open(cases[i][0], cases[i][1]);
        assert_refused(tn_neg(tn_ones(TN_SHAPE(2), ON(remote, TN_F32))), TN_ERR_UNSUPPORTED_OP,
                       cases[i][2]);
        assert_int_equal(tn_device_route(remote, TN_OP_NEG, TN_F32),
                         i ? TN_ROUTE_NONE : TN_ROUTE_FALLBACK);
    }
}

TEST(a_kernel_that_declines_is_asked_once)
{
    fixture_open("", "kernels = true");
    tn_tensor *x = vector_of(remote, TN_F32, VALUES(1, 2));
    seen->declines = true;
    assert_values(tn_add(x, x), 2, 4);
    assert_values(tn_add_scalar(x, TN_INT(1)), 2, 3);
    assert_int_equal(seen->kernel_calls, 2);
    assert_int_equal(count_of(TN_OP_ADD, TN_ROUTE_FALLBACK), 2);
}

TEST(a_plain_loop_gets_dense_operands_and_no_empty_ones)
{
    fixture_open("fallback = error", "kernels = true");
    tn_tensor *x = counting(remote, TN_F32, TN_SHAPE(2, 3));
    tn_tensor *turned = tn_transpose(x, 0, 1);
    assert_values(tn_sub(turned, tn_slice(turned, 0, 2, 3, 1)), -2, -2, -1, -1, 0, 0);
    assert_values(tn_scalar_sub(TN_INT(9), tn_flip(x, TN_AXES(1))), 7, 8, 9, 4, 5, 6);
    assert_values(tn_matmul(x, turned), 5, 14, 14, 50);
    assert_values(
        tn_gather(x, tn_reshape(vector_of(remote, TN_I8, VALUES(-1, 0)), TN_SHAPE(2, 1)), 1), 2, 3);
    long calls = seen->kernel_calls;
    tn_tensor *none = tn_slice(x, 1, 0, 0, 1);
    assert_values(tn_matmul(none, tn_transpose(none, 0, 1)), 0, 0, 0, 0);
    assert_values(tn_sum(none, TN_AXES(1), false), 0, 0);
    assert_shape(tn_exp(none), TN_SHAPE(2, 0));
    assert_int_equal(seen->kernel_calls, calls);
}

TEST(a_composed_half_rounds_once_and_its_scalar_stays_f32)
{
    fixture_open("fallback = error", "kernels = true");
    tn_tensor *x = counting(cpu, TN_BF16, TN_SHAPE(2, 100));
    tn_tensor *there = tn_to_device(x, remote);
    assert_same(tn_mul_scalar(there, TN_FLOAT(0.997)), tn_mul_scalar(x, TN_FLOAT(0.997)));
    assert_same(tn_mean(there, TN_AXES(1), false), tn_mean(x, TN_AXES(1), false));
    assert_same(tn_gt_scalar(there, TN_FLOAT(99.9)), tn_gt_scalar(x, TN_FLOAT(99.9)));
}

TEST(inputs_on_two_devices_are_never_copied)
{
    tn_tensor *x = tn_ones(TN_SHAPE(1), ON(remote, TN_F32));
    assert_refused(tn_add(x, tn_to_device(x, cpu)), TN_ERR_BACKEND_MISMATCH,
                   "add: expected backend remote, got cpu");
    assert_refused(tn_add(x, tn_to_device(x, tn_runtime_device(runtime, "remote:1"))),
                   TN_ERR_DEVICE_MISMATCH, "expected device remote:0, got remote:1");
}

TEST(a_broadcast_falls_back_without_being_expanded)
{
    tn_tensor *wide = tn_broadcast_to(tn_ones(TN_SHAPE(1), ON(remote, TN_I8)), TN_SHAPE(1 << 20));
    assert_values(tn_sum(wide, TN_ALL_AXES, false), 1 << 20);
    assert_in_range(seen->largest_transfer, 1, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(an_op_runs_on_a_kernel_else_a_composition_else_the_host),
        FIXTURE_TEST(warn_speaks_once_per_op_dtype_and_device),
        FIXTURE_TEST(without_a_way_to_run_the_error_says_what_to_change),
        FIXTURE_TEST(a_kernel_that_declines_is_asked_once),
        FIXTURE_TEST(a_plain_loop_gets_dense_operands_and_no_empty_ones),
        FIXTURE_TEST(a_composed_half_rounds_once_and_its_scalar_stays_f32),
        FIXTURE_TEST(inputs_on_two_devices_are_never_copied),
        FIXTURE_TEST(a_broadcast_falls_back_without_being_expanded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
