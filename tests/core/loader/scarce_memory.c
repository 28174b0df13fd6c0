/* Each allocation between opening a config and having a device fails once. */
#include "fixtures.h"
#include "support/scarcity.h"

#include <stdlib.h>

TEST(it_is_an_error_never_another_device_and_a_second_try_works)
{
    const mock_counts *counts = counts_of_mock();
    sandbox_printf("drop-ins/a.ini", "%s", MOCK("a") "fault = no_driver\n" MOCK("b") MOCK("c"));
    setenv("TENON_BACKENDS_PATH", sandbox_path("drop-ins"), 1);
    const char *path = sandbox_printf("a.ini", "[tenon]\ndevice = a, b:1, c\nlayers = none\n"
                                               "[backend.b]\ndevices = 2\n"
                                               "[device.b]\nmemory_limit = 1MiB\n");
    long refusals = 0;
    for (long count = 0, failed = true; failed; count++) {
        fail_allocation_after(count);
        tn_runtime *runtime = tn_runtime_open(path);
        tn_device *device = tn_runtime_device(runtime, NULL);
        failed = allocation_failed();
        if (!device) {
            assert_error(TN_ERR_OUT_OF_MEMORY, "");
            refusals++;
            runtime = runtime ? runtime : tn_runtime_open(path);
            device = tn_runtime_device(runtime, NULL);
        }
        tn_memory_stats stats = {.size = sizeof stats};
        assert_ok(tn_device_memory_stats(device, &stats));
        assert_string_equal(tn_device_name(device), "b:1");
        assert_int_equal(stats.limit, 1 << 20);
        tn_runtime_release(runtime);
        assert_int_equal(counts->instances + counts->devices, 0);
    }
    assert_true(refusals > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_an_error_never_another_device_and_a_second_try_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
