/* Copies through the staging memory, and between two devices. */
#include "plugins/gpu/common.h"

TEST(queued_uploads_of_any_size_do_not_overwrite_each_other)
{
    enum { HALF = 1 << 19 }; /* floats in half of the staging memory */
    static const int64_t counts[] = {1, HALF - 16, 17, HALF, HALF + 1, 3, 3 * HALF + 5, 1000};
    tn_runtime *runtime = open_gpu_runtime("");
    tn_scope *scope = tn_scope_begin();
    tn_tensor *tensors[COUNT_OF(counts)];
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        tn_tensor *on_host =
            tn_mul_scalar(counting(must_find(runtime, "cpu"), counts[i]), TN_INT(1 << i));
        tensors[i] = tn_to_device(on_host, must_find(runtime, BACKEND));
    }
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        require(holds_counting(tensors[i], (float)(1 << i)));
    }
    tn_scope_end(scope);
    tn_runtime_release(runtime);
}

TEST(small_uploads_and_ops_wait_for_nothing)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_device *device = must_find(runtime, BACKEND);
    const char *syncs[] = {DRIVER("cuStreamSynchronize", "hipStreamSynchronize"),
                           DRIVER("cuEventSynchronize", "hipEventSynchronize")};
    const int64_t before = sim_calls(syncs[0]) + sim_calls(syncs[1]);
    for (int i = 0; i < 100; i++) {
        tn_scope *scope = tn_scope_begin();
        require(tn_sum(tn_softmax(tn_relu(counting(device, 100)), 0), TN_ALL_AXES, false));
        tn_scope_end(scope);
    }
    assert_int_equal(sim_calls(syncs[0]) + sim_calls(syncs[1]), before);
    tn_runtime_release(runtime);
}

TEST(a_peer_copy_follows_what_wrote_its_source_and_precedes_what_writes_it_next)
{
    const char *peer_copy = DRIVER("cuMemcpyPeerAsync", "hipMemcpyPeerAsync");
    const int64_t before = sim_calls(peer_copy);
    tn_runtime *runtime = open_gpu_runtime("");
    tn_scope *scope = tn_scope_begin();
    tn_tensor *x = counting(must_find(runtime, BACKEND ":0"), 1000), *doubled = tn_add(x, x);
    tn_tensor *first = tn_to_device(doubled, must_find(runtime, BACKEND ":1"));
    require(holds_counting(first, 2));
    tn_tensor *second = tn_to_device(doubled, must_find(runtime, BACKEND ":1"));
    assert_ok(tn_assign(doubled, x));
    require(holds_counting(doubled, 1));
    require(holds_counting(second, 2));
    assert_int_equal(sim_calls(peer_copy) - before, 2);
    tn_scope_end(scope);
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queued_uploads_of_any_size_do_not_overwrite_each_other),
        cmocka_unit_test(small_uploads_and_ops_wait_for_nothing),
        cmocka_unit_test(
            a_peer_copy_follows_what_wrote_its_source_and_precedes_what_writes_it_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
