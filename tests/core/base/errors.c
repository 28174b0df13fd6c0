#include "core/remote/fixture.h"

#include <pthread.h>

TEST(a_chain_keeps_its_first_error)
{
    tn_tensor *x = tn_ones(TN_SHAPE(2, 3), ON(cpu, TN_F32));
    tn_tensor *bad = tn_matmul(x, x);
    tn_tensor *y = tn_keep(tn_reshape(tn_relu(tn_add(bad, x)), TN_SHAPE(6)));
    y = tn_to_device(tn_from_dispatch(tn_into_dispatch(tn_transpose(y, 0, 1)), TN_KIND_FLOAT), cpu);
    assert_null(tn_zeros(tn_tensor_shape(y), ON(cpu, TN_F32)));
    assert_null(tn_zeros(TN_SHAPE(1), TN_OPTIONS(.device = tn_tensor_device(y))));
    assert_null(tn_linear(x, x, bad));
    assert_null(tn_host_view_to_owned(tn_host_buffer_view(tn_to_host_buffer(y))));
    assert_null(tn_grad(tn_backward(tn_require_grad(y)), x));
    assert_int_equal(tn_to_bytes(y, NULL, 0), TN_ERR_SHAPE);
    assert_int_equal(tn_assign(x, y), TN_ERR_SHAPE);
    assert_error(TN_ERR_SHAPE, "matmul: expected equal inner sizes, got [2, 3] and [2, 3]");
}

#define NULL_FAILS(call)                                                                           \
    (tn_clear_error(), require(!(call)), assert_error(TN_ERR_INVALID_ARGUMENT, "NULL"))
#define NULL_REFUSED(call) assert_fails(call, TN_ERR_INVALID_ARGUMENT, "NULL")

TEST(a_null_handle_alone_is_an_invalid_argument)
{
    NULL_FAILS(tn_add(NULL, NULL));
    NULL_FAILS(tn_clone(NULL));
    NULL_FAILS(tn_escape(NULL));
    NULL_FAILS(tn_zeros_like(NULL));
    NULL_FAILS(tn_to_string(NULL));
    NULL_FAILS(tn_tensor_dtype(NULL));
    NULL_FAILS(tn_tensor_kind(NULL));
    NULL_FAILS(tn_tensor_strides(NULL).count);
    NULL_FAILS(tn_tensor_dim(NULL, 0));
    NULL_FAILS(tn_tensor_count(NULL));
    NULL_FAILS(tn_tensor_backend(NULL));
    NULL_FAILS(tn_into_bridge(NULL).dispatch);
    NULL_FAILS(tn_from_bridge((tn_bridge){TN_BRIDGE_FLOAT, NULL}, TN_KIND_FLOAT));
    NULL_FAILS(tn_into_primitive(NULL, NULL, TN_BRIDGE_FLOAT));
    NULL_FAILS(tn_from_primitive(NULL, NULL, TN_KIND_FLOAT));
    NULL_FAILS(tn_primitive_wrap(NULL, NULL));
    NULL_FAILS(tn_device_name(NULL));
    NULL_FAILS(tn_device_policy(NULL).float_dtype);
    NULL_FAILS(tn_device_dtype_usage(NULL, TN_F32));
    NULL_FAILS(tn_device_route(NULL, TN_OP_ADD, TN_F32));
    NULL_FAILS(tn_device_route_count(NULL, TN_OP_ADD, TN_ROUTE_FALLBACK));
    NULL_FAILS(tn_device_autodiff(NULL));
    NULL_FAILS(tn_host_buffer_data(NULL, TN_F32));
    NULL_FAILS(tn_host_buffer_into_memory(NULL, TN_F32).data);
    NULL_FAILS(tn_from_host_buffer(NULL, TN_SHAPE(1), cpu));
    NULL_FAILS(tn_backend_op_name(NULL, 0));
    NULL_REFUSED(tn_scope_end(NULL));
    NULL_REFUSED(tn_device_sync(NULL));
    NULL_REFUSED(tn_device_trim(NULL));
    NULL_REFUSED(tn_device_describe(NULL, NULL));
    NULL_REFUSED(tn_device_memory_stats(NULL, NULL));
    NULL_REFUSED(tn_device_set_memory_limit(NULL, 0));
    NULL_REFUSED(tn_set_default_dtypes(NULL, TN_F32, TN_I32));
    NULL_REFUSED(tn_primitive_describe(NULL, NULL));
    NULL_REFUSED(tn_register_op(NULL, NULL));
    NULL_REFUSED(tn_register_gradient(NULL, "a.b", NULL, NULL));
}

TEST(no_tensor_stands_only_for_an_optional_input)
{
    tn_tensor *x = tn_ones(TN_SHAPE(2, 2), ON(cpu, TN_F32));
    assert_values(tn_linear(x, x, TN_NO_TENSOR), 2, 2, 2, 2);
    assert_refused(tn_add(x, TN_NO_TENSOR), TN_ERR_INVALID_ARGUMENT, "TN_NO_TENSOR");
    assert_refused(tn_relu(TN_NO_TENSOR), TN_ERR_INVALID_ARGUMENT, "TN_NO_TENSOR");
    assert_refused(tn_transpose(TN_NO_TENSOR, 0, 0), TN_ERR_INVALID_ARGUMENT, "TN_NO_TENSOR");
    assert_refused(tn_concat(INPUTS(x, TN_NO_TENSOR), 0), TN_ERR_INVALID_ARGUMENT, "TN_NO_TENSOR");
    assert_refused(tn_clone(TN_NO_TENSOR), TN_ERR_INVALID_ARGUMENT, "TN_NO_TENSOR");
}

TEST(a_success_leaves_the_last_error_even_if_it_met_one_inside)
{
    seen->capacity = 4096;
    tn_release(tn_empty(TN_SHAPE(4096), ON(remote, TN_U8)));
    tn_set_error(TN_ERR_IO, "the program's own");
    require(tn_relu(tn_ones(TN_SHAPE(100), ON(remote, TN_F32))));
    assert_error(TN_ERR_IO, "the program's own");
}

static void *fail_elsewhere(void *unused)
{
    (void)unused;
    tn_set_error(TN_ERR_INDEX, "on another thread");
    return NULL;
}

TEST(each_thread_has_its_own_error)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, fail_elsewhere, NULL) == 0 &&
            pthread_join(thread, NULL) == 0);
    assert_int_equal(tn_last_status(), TN_OK);
    assert_string_equal(tn_last_error(), "");
    assert_string_equal(tn_status_name(TN_ERR_DEVICE_LOST), "TN_ERR_DEVICE_LOST");
    assert_string_equal(tn_status_name((tn_status)777), "TN_ERR_UNKNOWN");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_chain_keeps_its_first_error),
        FIXTURE_TEST(a_null_handle_alone_is_an_invalid_argument),
        FIXTURE_TEST(no_tensor_stands_only_for_an_optional_input),
        FIXTURE_TEST(a_success_leaves_the_last_error_even_if_it_met_one_inside),
        FIXTURE_TEST(each_thread_has_its_own_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
