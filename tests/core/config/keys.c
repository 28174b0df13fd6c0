/* The sections, keys and values that the core owns. */
#include "support/expect.h"
#include "support/sandbox.h"
#include "support/settings.h"

#include <glob.h>
#include <string.h>

#define ACME "[backend.acme]\nlibrary = /acme.so\n"

TEST(every_key_has_its_default)
{
    static const char *const defaults[][3] = {
        {"tenon", "device", "auto"},       {"tenon", "host", "cpu"},
        {"tenon", "fallback", "warn"},     {"tenon", "log", "warn"},
        {"tenon", "layers", "none"},       {"tenon", "discover", "true"},
        {"backend.acme", "priority", "0"}, {"backend.acme", "enabled", "true"},
    };
    tn_runtime *runtime = sandbox_runtime(ACME);
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        tn_config_entry entry = find_setting(runtime, defaults[i][0], defaults[i][1]);
        assert_string_equal(entry.value, defaults[i][2]);
        assert_string_equal(entry.source, "default");
        assert_int_equal(entry.line, 0);
        assert_ptr_equal(tn_runtime_config_value(runtime, entry.section, entry.key), entry.value);
    }
    assert_null(tn_runtime_config_value(runtime, "tenon", "trace_file"));
    assert_null(tn_runtime_config_value(runtime, "backend.absent", "priority"));
    assert_refused(tn_runtime_config_value(runtime, "tenon", NULL), TN_ERR_INVALID_ARGUMENT,
                   "a key");
    tn_runtime_release(runtime);
}

TEST(layers_are_a_set)
{
    static const char *const cases[][2] = {{"", "none"},
                                           {"None", "none"},
                                           {"verify", "verify"},
                                           {"VERIFY,trace,verify", "trace, verify"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tn_runtime *runtime = sandbox_runtime("[tenon]\nlayers = %s", cases[i][0]);
        assert_string_equal(find_setting(runtime, "tenon", "layers").value, cases[i][1]);
        tn_runtime_release(runtime);
    }
}

TEST(a_mistake_names_its_line_and_the_nearest_spelling)
{
    static const char *const cases[][2] = {
        {"[tenon]\ndevcie = cpu", ":4: unknown key 'devcie'; did you mean 'device'?"},
        {"[tenon]\nfallback = eror", ":4: fallback: unknown value 'eror'; did you mean 'error'?"},
        {"[tenon]\nfallback =", ":4: fallback: expected allow, warn or error"},
        {"[tenon]\nlog = debgu", "did you mean 'debug'?"},
        {"[tenon]\nlayers = trace, verfy", "did you mean 'verify'?"},
        {"[tenon]\nlayers = trace, none", ":4: layers: expected either layers or none"},
        {"[tenon]\ndiscover = flase", "did you mean 'false'?"},
        {"[tenon]\nhost = acne", ":4: host: there is no backend 'acne'; did you mean 'acme'?"},
        {"[tenon]\nhost = acme:0", ":4: host: expected a backend's name"},
        {"[tenon]\ndevice =", ":4: device: expected a device as BACKEND"},
        {"[tenon]\ndevice = cuda cpu", "with commas between several, got 'cuda cpu'"},
        {"[tenon]\ndevice = cuda,,cpu", ":4: device: expected a device"},
        {"[tenon]\ndevice = cuda:", "got 'cuda:'"},
        {"[tenon]\ndevice = auto:1", "'auto' chooses a device"},
        {"[tenon]\ntrace_file =", ":4: trace_file: expected a path"},
        {"[tenon]\nfloat_dtype = f16", ":4: the key 'float_dtype' belongs in [device.NAME]"},
        {"[backnd.acme]", ":3: unknown section [backnd.acme]; did you mean [backend.acme]?"},
        {"[backend acme]", "did you mean [backend.acme]?"},
        {"[backend]", "did you mean [backend.NAME]?"},
        {"[devices.acme]", "did you mean [device.acme]?"},
        {"[tenon.x]", "did you mean [tenon]?"},
        {"[cuda]", ":3: unknown section [cuda]; expected [tenon], [backend.NAME] or"},
        {"[tenon]\nthreads = 2", ":4: unknown key 'threads'; expected device, host, "},
        {"[tenon]\nfallback = never", "unknown value 'never'; expected allow, warn or error"},
        {"[device.acme]\nfloat_dtype = float32", "did you mean 'f32'?"},
        {"[device.acme]\nfloat_dtype = tf", "unknown dtype 'tf'; expected f64, "},
        {"[]", ":3: unknown section []"},
        {"[backend.a:0]", ":3: expected a backend's name"},
        {"[backend.auto]", ":3: 'auto' chooses a device"},
        {"[backend.acne]\nthreads = 1", ":3: [backend.acne]: there is no backend 'acne'; did you"},
        {"[backend.other]\nlibary = /a.so", ":4: unknown key 'libary'; did you mean 'library'?"},
        {"library =", ":3: library: expected a path"},
        {"priority = high", ":3: priority: expected a whole number"},
        {"priority = 1.5", "got '1.5'"},
        {"priority = 2147483648", "from -2147483648 to 2147483647"},
        {"enabled = maybe", ":3: enabled: unknown value 'maybe'"},
        {"[device.acne:0]", ":3: [device.acne:0]: there is no backend 'acne'; did you mean 'acme'"},
        {"[device.acme]\nfloat-dtype = f16", "did you mean 'float_dtype'?"},
        {"[device.acme]\nfloat_dtype = fp16",
         ":4: float_dtype: unknown dtype 'fp16'; did you mean"},
        {"[device.acme]\nfloat_dtype = i32", ":4: float_dtype: expected kind Float, got dtype i32"},
        {"[device.acme]\nint_dtype = bool", ":4: int_dtype: expected kind Int, got dtype bool"},
        {"[device.acme]\nattachment_budget = none", ":4: attachment_budget: expected a size such"},
        {"[tenon]\ncompile_cache_limit = 0", ":4: compile_cache_limit: expected a size above 0"},
        {"[tenon]\ncompile_cache = Off", ":4: compile_cache: expected auto, none or the path"},
        {"[tenon]\ncompile_cache = 0", "a folder of that name is written ./0"},
        {"[tenon]\nisolate = true", ":4: isolate: expected either none or the names of whole"},
        {"[tenon]\nisolate = acme cpu", "backends, with commas between several, got 'acme cpu'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(sandbox_runtime(ACME "%s\n", cases[i][0]));
        assert_contains(tn_last_error(), sandbox_path("runtime.ini:"));
        assert_error(TN_ERR_CONFIG, cases[i][1]);
    }
}

TEST(a_size_that_is_unclear_or_too_large_is_refused)
{
    static const char *const sizes[] = {"",
                                        "-1",
                                        "GiB",
                                        "8 gigs",
                                        "8GiBs",
                                        "1,5GiB",
                                        "1.2.3GB",
                                        "1.000",
                                        "0.0001kB",
                                        "1e9",
                                        "0x1000",
                                        "8EiB",
                                        "9223372036854775808",
                                        "8388608TiB",
                                        "99999999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        assert_refused(sandbox_runtime(ACME "[device.acme]\nmemory_limit = %s", sizes[i]),
                       TN_ERR_CONFIG, ":4: memory_limit: expected a size");
    }
}

TEST(a_section_for_a_plugin_that_is_not_installed_is_a_warning)
{
    start_log();
    tn_runtime *runtime = sandbox_runtime("[device.elsewhere:0]\nfloat_dtype = bf16\n"
                                          "[backend.remote]\npriority = 9\n"
                                          "[backend.unwanted]\nenabled = false\n");
    require(runtime);
    assert_contains(logged(), ":1: [device.elsewhere:0]: there is no backend 'elsewhere'");
    assert_contains(logged(), ":3: [backend.remote]: there is no backend 'remote'");
    assert_null(strstr(logged(), "unwanted"));
    tn_runtime_release(runtime);
}

TEST(a_repeated_key_takes_its_last_value_with_a_warning)
{
    start_log();
    tn_runtime *runtime = sandbox_runtime("[tenon]\nfallback = allow\n[tenon]\nfallback = error\n");
    assert_string_equal(find_setting(runtime, "tenon", "fallback").value, "error");
    assert_contains(logged(), ":4: 'fallback' was already set on line 2");
    tn_runtime_release(runtime);

    start_log();
    tn_runtime_release(sandbox_runtime("[tenon]\nhost = cpu\nhost = cpu\nlog = error\n"));
    assert_string_equal(logged(), "");
}

TEST(the_example_configs_are_valid)
{
    glob_t files;
    require(glob(SOURCE_DIR "/config/examples/*.ini", 0, NULL, &files) == 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        tn_runtime *runtime = tn_runtime_open(files.gl_pathv[i]);
        require(runtime);
        tn_runtime_release(runtime);
    }
    globfree(&files);
}

TEST(entries_and_records_check_their_arguments)
{
    tn_runtime *runtime = sandbox_runtime(ACME);
    tn_config_entry entry = {.size = sizeof entry};
    tn_backend_record record = {.size = sizeof record};
    assert_fails(tn_runtime_config_entry(runtime, -1, &entry), TN_ERR_INDEX, "got -1");
    assert_fails(tn_runtime_config_entry(runtime, tn_runtime_config_count(runtime), &entry),
                 TN_ERR_INDEX, "expected an index below");
    assert_fails(tn_runtime_backend_record(runtime, tn_runtime_backend_count(runtime), &record),
                 TN_ERR_INDEX, "expected an index below");
    assert_fails(tn_runtime_config_entry(runtime, 0, NULL), TN_ERR_INVALID_ARGUMENT, "its size");
    assert_fails(tn_runtime_backend_record(runtime, 0, NULL), TN_ERR_INVALID_ARGUMENT, "its size");
    tn_runtime_release(runtime);
}

TEST(a_failed_open_explains_the_whole_chain)
{
    tn_runtime *runtime = sandbox_runtime("[oops]");
    assert_null(tn_backend_device(tn_runtime_backend(runtime, "cpu"), 0));
    assert_null(tn_runtime_device(runtime, NULL));
    assert_int_equal(tn_runtime_backend_count(runtime) + tn_runtime_config_count(runtime), 0);
    assert_int_equal(tn_runtime_set_default(runtime), TN_ERR_CONFIG);
    assert_error(TN_ERR_CONFIG, "unknown section [oops]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_has_its_default),
        cmocka_unit_test(layers_are_a_set),
        cmocka_unit_test(a_mistake_names_its_line_and_the_nearest_spelling),
        cmocka_unit_test(a_size_that_is_unclear_or_too_large_is_refused),
        cmocka_unit_test(a_section_for_a_plugin_that_is_not_installed_is_a_warning),
        cmocka_unit_test(a_repeated_key_takes_its_last_value_with_a_warning),
        cmocka_unit_test(the_example_configs_are_valid),
        cmocka_unit_test(entries_and_records_check_their_arguments),
        cmocka_unit_test(a_failed_open_explains_the_whole_chain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
