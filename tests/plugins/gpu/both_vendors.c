/* Both plugins in one process. */
#include "plugins/gpu/common.h"

TEST(a_tensor_moves_through_both_vendors_and_mixes_with_no_other_device)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_scope *scope = tn_scope_begin();
    tn_tensor *first = counting(must_find(runtime, "cuda:0"), 1000);
    tn_tensor *second = tn_to_device(tn_add(first, first), must_find(runtime, "cuda:1"));
    assert_refused(tn_add(first, second), TN_ERR_DEVICE_MISMATCH, "cuda:1");
    tn_tensor *third = tn_to_device(tn_add(second, second), must_find(runtime, "hip:0"));
    assert_refused(tn_add(second, third), TN_ERR_BACKEND_MISMATCH, "hip");
    assert_refused(tn_into_primitive(third, tn_tensor_backend(first), TN_BRIDGE_FLOAT),
                   TN_ERR_BACKEND_MISMATCH, "expected backend cuda, got hip");
    assert_refused(tn_into_primitive(third, tn_tensor_backend(third), TN_BRIDGE_INT),
                   TN_ERR_KIND_MISMATCH, "expected Int primitive, got Float");
    tn_tensor *last = tn_to_device(tn_add(third, third), must_find(runtime, "cpu"));
    assert_refused(tn_add(third, last), TN_ERR_BACKEND_MISMATCH, "cpu");
    require(holds_counting(last, 8));
    tn_scope_end(scope);
    tn_runtime_release(runtime);
    assert_int_equal(sim_live_objects(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tensor_moves_through_both_vendors_and_mixes_with_no_other_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
