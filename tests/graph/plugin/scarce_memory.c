/* Each host allocation fails once, while a device opens and its first op is compiled or loaded. */
#include "npu/fixture.h"
#include "support/scarcity.h"

TEST(a_failed_allocation_is_an_error_that_leaks_nothing)
{
    long refusals = 0;
    for (long count = 0, failed = true; failed; count++) {
        npu_load("compile_cache = scarce", "");
        fail_allocation_after(count);
        tn_tensor *twos =
            tn_full(TN_SHAPE(2), TN_INT(2), ON(npu = tn_runtime_device(runtime, "npu"), TN_F32));
        failed = allocation_failed();
        if (npu && twos) {
            assert_values(twos, 2, 2);
        } else {
            require(failed && tn_last_status() == TN_ERR_OUT_OF_MEMORY);
            refusals++;
        }
        count += npu ? 0 : count / 4; /* there is one for each of hundreds of kernels */
    }
    assert_true(refusals > 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NPU_TEST(a_failed_allocation_is_an_error_that_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
