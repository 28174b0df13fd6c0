#include "core/remote/fixture.h"

static tn_tensor *leaf_of(const tn_tensor *x)
{
    return tn_require_grad(tn_to_device(x, tn_device_autodiff(tn_tensor_device(x))));
}

static tn_tensor *total(const tn_tensor *x)
{
    return tn_sum(x, TN_ALL_AXES, false);
}

TEST(a_twin_is_a_backend_of_its_own_on_the_same_memory)
{
    tn_device *twin = tn_device_autodiff(cpu);
    tn_backend *backend = tn_device_backend(twin);
    assert_string_equal(tn_backend_name(backend), "autodiff(cpu)");
    assert_ptr_equal(tn_device_autodiff(twin), twin);
    assert_ptr_equal(tn_backend_device(backend, 0), twin);
    assert_ptr_equal(tn_device_plain(twin), cpu);
    tn_tensor *x = counting(cpu, TN_F32, TN_SHAPE(2));
    tn_tensor *leaf = leaf_of(x);
    assert_ptr_equal(address_of(leaf), address_of(x));
    assert_ptr_equal(address_of(tn_to_device(leaf, cpu)), address_of(x));
    assert_refused(tn_into_primitive(leaf, tn_device_backend(cpu), TN_BRIDGE_FLOAT),
                   TN_ERR_BACKEND_MISMATCH, "expected backend cpu, got autodiff(cpu)");
    assert_refused(tn_into_primitive(x, backend, TN_BRIDGE_FLOAT), TN_ERR_BACKEND_MISMATCH,
                   "expected backend autodiff(cpu), got cpu");
    assert_refused(tn_add(leaf, x), TN_ERR_BACKEND_MISMATCH, "tn_device_autodiff");
    assert_refused(tn_add(x, tn_require_grad(leaf)), TN_ERR_BACKEND_MISMATCH, "tn_device_autodiff");
    assert_refused(tn_require_grad(x), TN_ERR_BACKEND_MISMATCH, "tn_device_autodiff");
}

TEST(tracking_follows_floats_and_ends_where_it_is_told_to)
{
    tn_tensor *x = leaf_of(counting(cpu, TN_F32, TN_SHAPE(3)));
    tn_tensor *ints = tn_argsort(x, 0, true);
    assert_true(tn_is_require_grad(x) && tn_is_require_grad(tn_clone(tn_exp(x))));
    assert_false(tn_is_require_grad(tn_detach(x)) || tn_is_require_grad(tn_to_device(x, cpu)));
    assert_false(tn_is_require_grad(ints) || tn_is_require_grad(tn_gt(x, x)) ||
                 tn_is_require_grad(tn_zeros_like(x)));
    assert_ptr_equal(tn_tensor_device(tn_add(ints, ints)), tn_tensor_device(x));
    assert_refused(tn_require_grad(ints), TN_ERR_KIND_MISMATCH, "i64");
    assert_refused(tn_require_grad(tn_cast(x, TN_F8E4M3)), TN_ERR_UNSUPPORTED_DTYPE, "f8e4m3");
    assert_fails(tn_assign(x, tn_detach(x)), TN_ERR_READ_ONLY, "tracked");
    assert_fails(tn_assign(tn_zeros_like(x), x), TN_ERR_INVALID_ARGUMENT, "tn_detach");
    assert_values(gradient_of(total(tn_mul(x, tn_detach(x))), x), 0, 1, 2);
}

TEST(the_graph_survives_a_round_trip_through_the_primitive)
{
    tn_tensor *x = leaf_of(vector_of(cpu, TN_F32, VALUES(1, 4)));
    tn_backend *backend = tn_tensor_backend(x);
    tn_primitive *primitive = tn_into_primitive(tn_sqrt(x), backend, TN_BRIDGE_FLOAT);
    assert_refused(tn_from_primitive(primitive, tn_device_backend(cpu), TN_KIND_FLOAT),
                   TN_ERR_BACKEND_MISMATCH, "got autodiff(cpu)");
    tn_tensor *y = tn_from_primitive(primitive, backend, TN_KIND_FLOAT);
    assert_true(tn_is_require_grad(y));
    assert_values(gradient_of(total(y), x), 0.5, 0.25);
}

TEST(backward_fails_only_if_a_value_that_it_needs_was_written)
{
    tn_tensor *storage = vector_of(cpu, TN_F32, VALUES(1, 2));
    tn_tensor *x = leaf_of(storage);
    tn_tensor *squares = total(tn_square(x));
    tn_tensor *tripled = total(tn_mul_scalar(x, TN_INT(3)));
    assert_values(gradient_of(squares, x), 2, 4);
    assert_ok(tn_assign(tn_slice(storage, 0, 0, 1, 1), tn_slice(storage, 0, 1, 2, 1)));
    assert_refused(tn_backward(squares), TN_ERR_INVALID_ARGUMENT, "square: it needs its input 1");
    assert_values(gradient_of(tripled, x), 3, 3);
    squares = total(tn_square(x));
    assert_values(gradient_of(squares, x), 4, 4);
    require(tn_into_primitive(storage, tn_device_backend(cpu), TN_BRIDGE_FLOAT));
    assert_refused(tn_backward(squares), TN_ERR_INVALID_ARGUMENT, "written to");
}

TEST(a_bad_loss_or_leaf_is_named)
{
    tn_tensor *x = leaf_of(counting(cpu, TN_F32, TN_SHAPE(2)));
    tn_tensor *y = tn_neg(x);
    assert_refused(tn_backward(y), TN_ERR_SHAPE, "one element, got shape [2]");
    assert_refused(tn_backward(tn_detach(total(y))), TN_ERR_INVALID_ARGUMENT, "untracked");
    assert_refused(gradient_of(total(y), y), TN_ERR_INVALID_ARGUMENT, "the result of an op");
    assert_refused(gradient_of(total(y), tn_require_grad(x)), TN_ERR_INVALID_ARGUMENT,
                   "does not depend");
    assert_refused(tn_backward(total(tn_quantize(x, TN_SCHEME_Q8, 0))), TN_ERR_UNSUPPORTED_OP,
                   "quantize: it has no gradient");
}

TEST(each_leaf_gets_a_dense_gradient_of_its_own_on_the_plain_device)
{
    tn_tensor *a = leaf_of(counting(remote, TN_BF16, TN_SHAPE(2)));
    tn_tensor *b = leaf_of(counting(remote, TN_BF16, TN_SHAPE(2)));
    tn_gradients *gradients = tn_backward(total(tn_add(a, b)));
    tn_tensor *first = tn_grad(gradients, a);
    tn_tensor *second = tn_grad(gradients, b);
    tn_gradients_release(gradients);
    assert_ptr_equal(tn_tensor_device(first), remote);
    assert_ok(tn_assign(first, tn_zeros_like(first)));
    assert_same(second, tn_ones_like(first));
}

TEST(gradients_cross_devices_casts_and_quantized_weights)
{
    tn_tensor *x = leaf_of(vector_of(remote, TN_F64, VALUES(1, 2)));
    tn_tensor *y = tn_cast(tn_cast(tn_to_device(x, tn_device_autodiff(cpu)), TN_F8E4M3), TN_F16);
    tn_tensor *weight =
        tn_quantize(counting(tn_tensor_device(y), TN_F32, TN_SHAPE(3, 2)), TN_SCHEME_MXFP8, 0);
    tn_tensor *gradient = gradient_of(total(tn_linear(tn_square(y), weight, TN_NO_TENSOR)), x);
    assert_ptr_equal(tn_tensor_device(gradient), remote);
    assert_same(gradient, vector_of(cpu, TN_F64, VALUES(12, 36)));
}

TEST(ties_and_kinks_follow_pytorch)
{
    tn_tensor *x = leaf_of(vector_of(cpu, TN_F32, VALUES(0, 2, 2, -1)));
    assert_values(gradient_of(total(tn_relu(x)), x), 0, 1, 1, 0);
    assert_values(gradient_of(total(tn_abs(x)), x), 0, 1, 1, -1);
    assert_values(gradient_of(tn_max(x, TN_ALL_AXES, false), x), 0, 0.5, 0.5, 0);
    assert_values(gradient_of(total(tn_minimum_scalar(x, TN_INT(0))), x), 0.5, 0, 0, 1);
    assert_values(gradient_of(total(tn_clip(x, TN_INT(0), TN_INT(1))), x), 1, 0, 0, 0);
    assert_values(gradient_of(total(tn_pow_scalar(x, TN_INT(0))), x), 0, 0, 0, 0);
    tn_tensor *image = tn_reshape(x, TN_SHAPE(1, 1, 2, 2));
    assert_values(
        gradient_of(tn_max_pool2d(image, TN_LIST(2), TN_LIST(2), TN_LIST(0), TN_LIST(1)), x), 0, 1,
        0, 0);
}

TEST(a_graph_100000_ops_deep_neither_overflows_nor_leaks)
{
    tn_memory_stats stats = {.size = sizeof stats};
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = leaf_of(tn_ones(TN_SHAPE(1), ON(cpu, TN_F64)));
    tn_tensor *y = tn_clone(x);
    for (int i = 0; i < 100000; i++) {
        tn_tensor *next = i % 2 ? tn_add(y, x) : tn_relu(y);
        tn_release(y);
        y = next;
    }
    assert_values(gradient_of(y, x), 50001);
    assert_ok(tn_scope_end(scope));
    assert_ok(tn_device_memory_stats(cpu, &stats));
    assert_int_equal(stats.in_use, 0);
}

static tn_tensor *leaf_on_remote(const double *values, size_t count)
{
    return tn_require_grad(vector_of(tn_device_autodiff(remote), TN_F32, values, count));
}

/* Fallback is off, so these fail if a rule insists on the op that the device lacks. */
TEST(a_plugin_with_few_kernels_gets_a_formula_that_it_can_run)
{
    fixture_open("", "kernels = true\nlacks = div");
    tn_tensor *x = leaf_on_remote(VALUES(2, 4));
    assert_values(gradient_of(tn_sum(tn_log(x), TN_ALL_AXES, false), x), 0.5, 0.25);

    fixture_open("", "kernels = true\nlacks = where");
    x = leaf_on_remote(VALUES(-2, 0, 1));
    assert_values(gradient_of(tn_sum(tn_abs(x), TN_ALL_AXES, false), x), -1, 0, 1);
    tn_tensor *angles = tn_atan2(x, vector_of(tn_device_autodiff(remote), TN_F32, VALUES(2, 0, 1)));
    assert_values(gradient_of(tn_sum(angles, TN_ALL_AXES, false), x), 0.25, 0, 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_twin_is_a_backend_of_its_own_on_the_same_memory),
        FIXTURE_TEST(tracking_follows_floats_and_ends_where_it_is_told_to),
        FIXTURE_TEST(the_graph_survives_a_round_trip_through_the_primitive),
        FIXTURE_TEST(backward_fails_only_if_a_value_that_it_needs_was_written),
        FIXTURE_TEST(a_bad_loss_or_leaf_is_named),
        FIXTURE_TEST(each_leaf_gets_a_dense_gradient_of_its_own_on_the_plain_device),
        FIXTURE_TEST(gradients_cross_devices_casts_and_quantized_weights),
        FIXTURE_TEST(ties_and_kinks_follow_pytorch),
        FIXTURE_TEST(a_plugin_with_few_kernels_gets_a_formula_that_it_can_run),
        FIXTURE_TEST(a_graph_100000_ops_deep_neither_overflows_nor_leaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
