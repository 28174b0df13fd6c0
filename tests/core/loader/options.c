/* The keys that a plugin reads, and the [device.*] sections. */
#include "fixtures.h"

#include <stdlib.h>

static const char *model_of(tn_runtime *runtime, const char *spec)
{
    tn_device_info info = {.size = sizeof info};
    assert_ok(tn_device_describe(tn_runtime_device(runtime, spec), &info));
    return info.model;
}

TEST(one_library_serves_two_sections)
{
    tn_runtime *runtime =
        open_config(ALONE MOCK("a") "Model = 'One ; A'\n" MOCK("b") "model = Two\ndevices = 3\n");
    assert_string_equal(model_of(runtime, "a"), "One ; A");
    assert_string_equal(model_of(runtime, "b:2"), "Two");
    tn_backend *b = tn_runtime_backend(runtime, "b");
    assert_int_equal(tn_backend_device_count(b), 3);
    assert_ptr_equal(tn_backend_runtime(b), runtime);
    assert_ptr_equal(tn_backend_device(b, 2), tn_runtime_device(runtime, "b:2"));
    assert_refused(tn_backend_device(b, 3), TN_ERR_NO_DEVICE, "there is no device b:3");
    assert_refused(tn_backend_device(b, -1), TN_ERR_NO_DEVICE, "there is no device b:-1");
    assert_string_equal(logged(), "");
    tn_runtime_release(runtime);
}

TEST(a_bad_option_in_the_config_file_stops_the_choice)
{
    static const char *const cases[][2] = {
        {"devices = many", ":5: devices: expected a whole number from 0 to 8, got 'many'"},
        {"devices = 9", "got '9'"},
        {"loud = ture", ":5: loud: unknown value 'ture'; did you mean 'true'?"},
        {"fault = nome", ":5: fault: unknown value 'nome'; did you mean 'none'?"},
        {"model =", ":5: model: cannot use '': a model has at least 1 letter"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tn_runtime *runtime = sandbox_runtime("%s%s\n%s", ALONE MOCK("a"), cases[i][0], MOCK("b"));
        assert_refused(tn_runtime_device(runtime, NULL), TN_ERR_CONFIG, cases[i][1]);
        assert_int_equal(find_record(runtime, "a").state, TN_BACKEND_BROKEN);
        require(tn_runtime_device(runtime, "b"));
        tn_runtime_release(runtime);
    }
}

TEST(a_bad_option_in_a_drop_in_stops_only_its_backend)
{
    sandbox_printf("drop-ins/a.ini", "%s", MOCK("a") "devices = many\n");
    setenv("TENON_BACKENDS_PATH", sandbox_path("drop-ins"), 1);
    tn_runtime *runtime = open_config(MOCK("b"));
    unsetenv("TENON_BACKENDS_PATH");
    assert_string_equal(tn_device_name(tn_runtime_device(runtime, "a, b")), "b:0");
    assert_contains(logged(), "a.ini:3: devices: expected");
    tn_runtime_release(runtime);
}

TEST(a_key_that_the_plugin_never_reads_is_a_warning)
{
    tn_runtime *runtime = open_config(ALONE MOCK("a") "devcies = 2\npriorty = 1\ncolour = red\n");
    require(tn_runtime_device(runtime, NULL));
    assert_contains(logged(),
                    ":5: backend a does not use the key 'devcies'; did you mean 'devices'");
    assert_contains(logged(), "'priorty'; did you mean 'priority'?");
    assert_contains(logged(), ":7: backend a does not use the key 'colour'\n");
    tn_runtime_release(runtime);
}

TEST(a_plugins_log_obeys_the_level)
{
    tn_runtime *runtime = open_config(ALONE MOCK("a") "loud = yes\n" MOCK("b"));
    require(tn_runtime_backend(runtime, "a") && tn_runtime_backend(runtime, "b"));
    assert_string_equal(logged(), "a: hello 42\n");
    tn_runtime_release(runtime);
}

static uint64_t limit_of(tn_device *device)
{
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(device, &stats));
    return stats.limit;
}

TEST(a_devices_own_section_overrides_its_backends)
{
    tn_runtime *runtime = open_config(MOCK("m") "devices = 3\n" MOCK(
        "m2") "[device.m:1]\nfloat_dtype = F16\n"
              "[device.m:gpu-ab-2]\nint_dtype = u8\nmemory_limit = none\n"
              "[device.m:7]\nint_dtype = i8\n"
              "[device.m]\nfloat_dtype = bf16\nint_dtype = i64\n"
              "memory_limit = 1MiB\n");
    static const struct {
        const char *spec;
        tn_policy policy;
        uint64_t limit;
    } cases[] = {{"m:0", {TN_BF16, TN_I64}, 1 << 20},
                 {"m:1", {TN_F16, TN_I64}, 1 << 20},
                 {"m:2", {TN_BF16, TN_U8}, 0},
                 {"m2", {TN_DTYPE_NONE, TN_DTYPE_NONE}, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tn_device *device = tn_runtime_device(runtime, cases[i].spec);
        assert_int_equal(limit_of(device), cases[i].limit);
        assert_int_equal(tn_device_policy(device).float_dtype, cases[i].policy.float_dtype);
        assert_int_equal(tn_device_policy(device).int_dtype, cases[i].policy.int_dtype);
    }
    assert_contains(logged(), ":11: there is no device m:7");
    tn_runtime_release(runtime);
}

TEST(sizes_have_binary_and_decimal_units)
{
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {{"4096", 4096},
                 {"12 B", 12},
                 {"8GiB", 8ULL << 30},
                 {"8 gib", 8ULL << 30},
                 {"8G", 8ULL << 30},
                 {"8GB", 8000000000},
                 {"1.5\u00a0KiB", 1536},
                 {".5MB", 500000},
                 {"2TiB", 2ULL << 40},
                 {"0", 0},
                 {"9223372036854775807", INT64_MAX}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tn_runtime *runtime =
            sandbox_runtime("%s[device.m]\nmemory_limit = %s\n", ALONE MOCK("m"), cases[i].text);
        assert_int_equal(limit_of(tn_runtime_device(runtime, NULL)), cases[i].bytes);
        tn_runtime_release(runtime);
    }
}

TEST(a_dtype_that_the_device_cannot_compute_on_names_its_line)
{
    const mock_counts *counts = counts_of_mock();
    static const char *const hosts[] = {"cpu", "a"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        tn_runtime *runtime =
            sandbox_runtime("[device.a]\nfloat_dtype = f8e4m3\n[tenon]\nhost = %s\n%s", hosts[i],
                            MOCK("a") MOCK("b"));
        for (int attempt = 0; attempt < 2; attempt++) {
            assert_null(tn_runtime_device(runtime, "a, b"));
            assert_contains(tn_last_error(), "a:0");
            assert_contains(tn_last_error(), "f8e4m3");
            assert_error(TN_ERR_CONFIG, "runtime.ini:2: float_dtype: ");
            assert_int_equal(counts->devices, 0);
        }
        tn_runtime_release(runtime);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_library_serves_two_sections),
        cmocka_unit_test(a_bad_option_in_the_config_file_stops_the_choice),
        cmocka_unit_test(a_bad_option_in_a_drop_in_stops_only_its_backend),
        cmocka_unit_test(a_key_that_the_plugin_never_reads_is_a_warning),
        cmocka_unit_test(a_plugins_log_obeys_the_level),
        cmocka_unit_test(a_devices_own_section_overrides_its_backends),
        cmocka_unit_test(sizes_have_binary_and_decimal_units),
        cmocka_unit_test(a_dtype_that_the_device_cannot_compute_on_names_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
