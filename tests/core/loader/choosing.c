/* Which device a spec gives. */
#include "fixtures.h"

#include <string.h>

static const char *choose(tn_runtime *runtime, const char *spec)
{
    tn_device *device = tn_runtime_device(runtime, spec);
    require(device);
    return tn_device_name(device);
}

TEST(a_named_backend_that_cannot_start_is_never_replaced)
{
    tn_runtime *runtime = open_config("[tenon]\ndevice = gpu\n" MOCK("gpu") "fault = no_driver\n");
    assert_refused(tn_runtime_device(runtime, NULL), TN_ERR_NO_DEVICE,
                   "runtime.ini:2: device: backend gpu: the mock driver is not installed");
    assert_int_equal(find_record(runtime, "cpu").state, TN_BACKEND_UNLOADED);
    assert_ok(tn_runtime_set_default(runtime));
    assert_refused(tn_zeros(TN_SHAPE(1), NULL), TN_ERR_NO_DEVICE, "the mock driver");
    tn_runtime_release(runtime);
}

#define FOUR_BACKENDS                                                                              \
    SECTION("a", "no_entry") MOCK("b") "devices = 0\n" MOCK("c") MOCK("d") "priority = 99\n"

TEST(a_list_gives_its_first_that_opens_and_keeps_the_reasons)
{
    tn_runtime *runtime = open_config(ALONE "device = a, b, c\n" FOUR_BACKENDS);
    tn_set_error(TN_ERR_SHAPE, "an earlier failure");
    assert_string_equal(choose(runtime, NULL), "c:0");
    assert_error(TN_ERR_SHAPE, "an earlier failure");
    assert_int_equal(find_record(runtime, "a").state, TN_BACKEND_BROKEN);
    assert_contains(find_record(runtime, "a").reason, "no entry point");
    assert_int_equal(find_record(runtime, "b").state, TN_BACKEND_NO_DEVICE);
    assert_contains(find_record(runtime, "b").reason, "no device");
    assert_int_equal(find_record(runtime, "d").state, TN_BACKEND_UNLOADED);
    tn_runtime_release(runtime);
}

TEST(a_list_that_fails_gives_every_reason)
{
    tn_runtime *runtime = open_config(ALONE FOUR_BACKENDS);
    assert_null(tn_runtime_device(runtime, "a, b, c:1, elsewhere"));
    assert_contains(tn_last_error(), "no entry point");
    assert_contains(tn_last_error(), "backend b: it lists no device");
    assert_contains(tn_last_error(), "there is no device c:1");
    assert_error(TN_ERR_NO_DEVICE, "there is no backend 'elsewhere' (the config has a, b, c, d)");
    assert_string_equal(choose(runtime, "elsewhere, c"), "c:0");
    assert_string_equal(choose(runtime, "b, auto"), "d:0");
    tn_runtime_release(runtime);
}

TEST(auto_goes_by_priority_and_then_by_name)
{
    tn_runtime *runtime = open_config(
        ALONE MOCK("a") "priority = -2147483648\n" MOCK("z") "priority = 2147483647\n" MOCK(
            "y") "priority = 2147483647\n" MOCK("x") "priority = 2147483647\nenabled = false\n");
    assert_string_equal(choose(runtime, NULL), "y:0");
    assert_string_equal(choose(runtime, " AUTO "), "y:0");
    tn_runtime_release(runtime);
}

TEST(auto_is_quiet_about_absent_hardware_and_warns_once_of_a_broken_plugin)
{
    tn_runtime *runtime = open_config(ALONE FOUR_BACKENDS "enabled = false\n");
    assert_string_equal(choose(runtime, NULL), "c:0");
    assert_contains(logged(), "backend a: ");
    assert_null(strstr(logged(), "backend b"));
    assert_null(strstr(logged(), "backend d"));
    start_log();
    assert_string_equal(choose(runtime, "auto"), "c:0");
    assert_string_equal(logged(), "");
    tn_runtime_release(runtime);

    runtime = open_config(ALONE);
    assert_refused(tn_runtime_device(runtime, NULL), TN_ERR_NO_DEVICE, "no backend is configured");
    tn_runtime_release(runtime);
}

TEST(a_device_is_named_by_index_or_uuid)
{
    tn_runtime *runtime = open_config(ALONE MOCK("m") "devices = 3\n");
    static const char *const cases[][2] = {{"m", "m:0"},          {"M:2", "m:2"},
                                           {"m : 01", "m:1"},     {"m:GPU-Ab-2", "m:2"},
                                           {"m:gpu-ab-1", "m:1"}, {"m:5, m:1", "m:1"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(choose(runtime, cases[i][0]), cases[i][1]);
    }
    tn_runtime_release(runtime);
}

TEST(a_shared_or_empty_uuid_is_dropped_and_its_device_stays)
{
    tn_runtime *runtime = open_config(
        ALONE MOCK("m") "devices = 8\n"
                        "uuids = twin GPU-XX TWIN npu-0 twin 00000000-0000-0000-0000-000000000000 "
                        "GPU-0000000000000000 GPU-0000000000000001\n");
    static const char *const kept[] = {"", "", "", "npu-0", "", "", "", "GPU-0000000000000001"};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        const char name[] = {'m', ':', (char)('0' + i), '\0'};
        tn_device_info info = {.size = sizeof info};
        assert_ok(tn_device_describe(tn_runtime_device(runtime, name), &info));
        assert_string_equal(info.uuid, kept[i]);
    }
    assert_refused(tn_runtime_device(runtime, "m:twin"), TN_ERR_NO_DEVICE, "m:2, m:3 (npu-0)");
    assert_refused(tn_runtime_device(runtime, "m:GPU-XX"), TN_ERR_NO_DEVICE, "m:0, m:1, ");
    tn_runtime_release(runtime);
}

TEST(an_unknown_index_or_uuid_is_never_device_0)
{
    tn_runtime *runtime = open_config(ALONE MOCK("m") "devices = 2\n");
    static const char *const unknown[] = {"m:2",
                                          "m:-1",
                                          "m:-0",
                                          "m:0x0",
                                          "m:0abc",
                                          "m:4294967296",
                                          "m:18446744073709551616",
                                          "m:0.0",
                                          "m:0:0",
                                          "m:GPU",
                                          "m:GPU-Ab",
                                          "m:GPU-Ab-00"};
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        assert_refused(tn_runtime_device(runtime, unknown[i]), TN_ERR_NO_DEVICE,
                       "backend m has m:0 (GPU-Ab-0), m:1 (GPU-Ab-1)");
    }
    static const char *const malformed[] = {"", " ", ",", ",m", "m:", ":0", "m 0", "m;m", "m:0 1"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        assert_refused(tn_runtime_device(runtime, malformed[i]), TN_ERR_CONFIG,
                       "expected a device");
    }
    tn_runtime_release(runtime);
}

TEST(a_device_that_does_not_open_is_passed_over_within_the_list)
{
    tn_runtime *runtime = open_config(ALONE MOCK("m") "devices = 2\nstuck = 0\n");
    assert_string_equal(choose(runtime, "m"), "m:1");
    assert_null(tn_runtime_device(runtime, "m:0"));
    assert_contains(tn_last_error(), "m:0");
    assert_error(TN_ERR_NO_DEVICE, "another process has it");
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_named_backend_that_cannot_start_is_never_replaced),
        cmocka_unit_test(a_list_gives_its_first_that_opens_and_keeps_the_reasons),
        cmocka_unit_test(a_list_that_fails_gives_every_reason),
        cmocka_unit_test(auto_goes_by_priority_and_then_by_name),
        cmocka_unit_test(auto_is_quiet_about_absent_hardware_and_warns_once_of_a_broken_plugin),
        cmocka_unit_test(a_device_is_named_by_index_or_uuid),
        cmocka_unit_test(a_shared_or_empty_uuid_is_dropped_and_its_device_stays),
        cmocka_unit_test(an_unknown_index_or_uuid_is_never_device_0),
        cmocka_unit_test(a_device_that_does_not_open_is_passed_over_within_the_list),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
