/* What the driver and the BLAS library refuse, and indices out of range. */
#include <stdlib.h>

#include "plugins/gpu/common.h"
#include "support/settings.h"

TEST(running_out_of_device_memory_is_an_error_and_the_next_op_works)
{
    require(setenv("TENON_SIM_MEMORY", "16777216", 1) == 0);
    tn_runtime *runtime = open_gpu_runtime("");
    tn_device *device = must_find(runtime, BACKEND);
    tn_tensor *x = counting(device, 5 << 19);
    assert_refused(tn_add(x, x), TN_ERR_OUT_OF_MEMORY, BACKEND ":0");
    require(adds_correctly(device));
    require(holds_counting(x, 1));
    tn_release(x);
    tn_runtime_release(runtime);
    require(unsetenv("TENON_SIM_MEMORY") == 0);
}

/* Uses every call that the plugin makes. False after an error; it never gets a wrong value. */
static bool tour(tn_runtime *runtime)
{
    tn_clear_error();
    tn_scope *scope = tn_scope_begin();
    tn_device *device = tn_runtime_device(runtime, BACKEND ":0");
    tn_tensor *x = tn_reshape(counting(device, 3000), TN_SHAPE(3000, 1));
    tn_tensor *doubled = tn_linear(
        x, tn_full(TN_SHAPE(1, 1), TN_FLOAT(2), TN_OPTIONS(.device = device)), TN_NO_TENSOR);
    tn_tensor *flat = tn_reshape(doubled, TN_SHAPE(3000));
    tn_tensor *sorted = tn_take(flat, tn_argsort(flat, 0, false), 0);
    tn_tensor *moved =
        sorted ? tn_to_device(sorted, tn_runtime_device(runtime, BACKEND ":1")) : NULL;
    const bool right = holds_counting(moved, 2);
    require(right || (tn_last_status() != TN_OK && tn_last_error()[0] != '\0'));
    tn_scope_end(scope);
    return right;
}

static void fail_each_call_in_turn(int code)
{
    int errors = 0;
    bool reached = true;
    start_log();
    for (int64_t nth = 1; reached; nth++) {
        tn_runtime *runtime = open_gpu_runtime("");
        /* A backend that fails to load stays so, which is the loader's to test. */
        require(tn_runtime_backend(runtime, BACKEND));
        must_find(runtime, BACKEND ":0");
        must_find(runtime, BACKEND ":1");
        sim_fail(NULL, nth, code);
        errors += !tour(runtime);
        reached = !sim_failure_pending();
        sim_fail(NULL, 0, 0);
        require(tour(runtime));
        tn_runtime_release(runtime);
        assert_int_equal(sim_live_objects(), 0);
    }
    assert_in_range(errors, 30, 1000);
}

TEST(any_call_may_fail_without_a_wrong_value_or_a_leak_and_the_next_try_works)
{
    fail_each_call_in_turn(DRIVER_OUT_OF_MEMORY);
    fail_each_call_in_turn(DRIVER_UNKNOWN);
}

TEST(a_fault_in_a_kernel_ends_that_device_alone)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_device *device = must_find(runtime, BACKEND ":0");
    tn_tensor *x = counting(device, 10);
    sim_fail(DRIVER("cuStreamSynchronize", "hipStreamSynchronize"), 1, DRIVER_ILLEGAL_ADDRESS);
    assert_fails(tn_device_sync(device), TN_ERR_DEVICE_LOST, "(700)");
    assert_refused(tn_add(x, x), TN_ERR_DEVICE_LOST, BACKEND ":0");
    require(adds_correctly(must_find(runtime, BACKEND ":1")));
    tn_release(x);
    tn_runtime_release(runtime);
    assert_int_equal(sim_live_objects(), 0);
}

static int64_t products_on_blas(const char *keys, const char *failing_call)
{
    const char *gemm = DRIVER("cublasGemmStridedBatchedEx", "rocblas_gemm_strided_batched_ex");
    const int64_t before = sim_calls(gemm);
    tn_runtime *runtime = open_gpu_runtime(keys);
    sim_fail(failing_call, failing_call != NULL, 1);
    start_log();
    require(tour(runtime) && tour(runtime));
    tn_runtime_release(runtime);
    return sim_calls(gemm) - before;
}

TEST(products_go_to_the_library_unless_it_is_off_or_does_not_work)
{
    assert_int_equal(products_on_blas("", NULL), 1 + 2); /* the first is the plugin's own test */
    assert_string_equal(logged(), "");
    assert_int_equal(products_on_blas("blas = Off", NULL), 0);
    assert_string_equal(logged(), "");
    assert_int_equal(products_on_blas("", DRIVER("cublasCreate", "rocblas_create_handle")), 0);
    assert_contains(logged(), "did not start");
    assert_int_equal(products_on_blas("", DRIVER("cublasGemmStridedBatchedEx",
                                                 "rocblas_gemm_strided_batched_ex")),
                     1);
    assert_contains(logged(), "test product");
    assert_int_equal(products_on_blas("blas = " SOURCE_DIR "/LICENSE", NULL), 0);
    assert_contains(logged(), "/LICENSE");
}

TEST(an_index_out_of_range_is_reported_by_its_call_or_if_asked_by_the_next_wait)
{
    for (int deferred = 0; deferred < 2; deferred++) {
        tn_runtime *runtime = open_gpu_runtime(deferred ? "index_errors = sync" : "");
        tn_device *device = must_find(runtime, BACKEND);
        tn_scope *scope = tn_scope_begin();
        tn_tensor *x = counting(device, 5);
        tn_tensor *bad =
            tn_full(TN_SHAPE(2), TN_INT(-6), TN_OPTIONS(.device = device, .dtype = TN_I64));
        if (deferred) {
            require(tn_take(x, bad, 0));
            assert_fails(tn_device_sync(device), TN_ERR_INDEX, "index -6");
            require(!holds_counting(tn_take(x, bad, 0), 0));
            assert_error(TN_ERR_INDEX, "size 5");
        } else {
            assert_refused(tn_take(x, bad, 0), TN_ERR_INDEX, "index -6");
        }
        assert_ok(tn_device_sync(device));
        require(adds_correctly(device));
        tn_scope_end(scope);
        tn_runtime_release(runtime);
    }
}

/* A full cache makes the core sync in the middle of an op that holds the report. */
TEST(running_out_of_memory_while_indices_are_checked_does_not_hang)
{
    for (int64_t nth = 1, reached = 1; reached; nth++) {
        tn_runtime *runtime = open_gpu_runtime("index_errors = sync");
        tn_device *device = must_find(runtime, BACKEND);
        tn_scope *scope = tn_scope_begin();
        tn_tensor *logits = tn_zeros(TN_SHAPE(40000, 1), TN_OPTIONS(.device = device));
        tn_tensor *classes =
            tn_zeros(TN_SHAPE(40000), TN_OPTIONS(.device = device, .dtype = TN_I64));
        tn_release(counting(device, 1 << 18));
        sim_fail(DRIVER("cuMemAlloc", "hipMalloc"), nth, DRIVER_OUT_OF_MEMORY);
        require(holds_counting(tn_cross_entropy(logits, classes), 0));
        reached = !sim_failure_pending();
        sim_fail(NULL, 0, 0);
        require(reached || nth > 3);
        tn_scope_end(scope);
        tn_runtime_release(runtime);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(running_out_of_device_memory_is_an_error_and_the_next_op_works),
        cmocka_unit_test(any_call_may_fail_without_a_wrong_value_or_a_leak_and_the_next_try_works),
        cmocka_unit_test(running_out_of_memory_while_indices_are_checked_does_not_hang),
        cmocka_unit_test(a_fault_in_a_kernel_ends_that_device_alone),
        cmocka_unit_test(products_go_to_the_library_unless_it_is_off_or_does_not_work),
        cmocka_unit_test(
            an_index_out_of_range_is_reported_by_its_call_or_if_asked_by_the_next_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
