/* Backends that are linked into the program. Those that one test registers stay for the next. */
#include "fixtures.h"

#include <string.h>
#include <tenon/plugin.h>

__typeof__(tn_plugin_entry) first_entry, second_entry;

#define REGISTER(name, entry, drop_in)                                                             \
    tn_register_backend(&(tn_linked_backend){sizeof(tn_linked_backend), name, entry, drop_in})

static const char *description_of(tn_runtime *runtime, const char *name)
{
    require(tn_runtime_backend(runtime, name));
    return find_record(runtime, name).description;
}

TEST(a_bad_backend_is_refused_and_leaves_nothing)
{
    const tn_status invalid = TN_ERR_INVALID_ARGUMENT;
    assert_fails(tn_register_backend(NULL), invalid, "tn_register_backend: expected");
    assert_fails(tn_register_backend(&(tn_linked_backend){0, "a", first_entry, ""}), invalid,
                 "size");
    assert_fails(REGISTER(NULL, first_entry, NULL), invalid, "name");
    assert_fails(REGISTER("a", NULL, NULL), invalid, "entry");
    assert_fails(REGISTER("a b", first_entry, NULL), TN_ERR_CONFIG, "got 'a b'");
    assert_fails(REGISTER("auto", first_entry, NULL), TN_ERR_CONFIG, "'auto'");
    static const char *const drop_ins[][2] = {
        {"priority = 1", "linked backend a:1: expected a section"},
        {"[backend.a]\npriority = high", "linked backend a:2: priority"},
        {"[tenon]\nlog = debug", "not [tenon]"},
        {"[backend.a]\n[device.a]\nprecision = reduced", "the user's choice"},
        {"[backend.b]\npriority = 1", "expected [backend.a]"}};
    for (size_t i = 0; i < COUNT_OF(drop_ins); i++) {
        assert_fails(REGISTER("a", first_entry, drop_ins[i][0]), TN_ERR_CONFIG, drop_ins[i][1]);
    }
    tn_runtime *runtime = OPEN(.sealed = true);
    assert_int_equal(tn_runtime_backend_count(runtime), 0);
    tn_runtime_release(runtime);
}

TEST(two_plugins_work_with_no_config_and_the_defaults_of_their_drop_ins)
{
    char drop_in[] = "[backend.second]\nlibrary = ../absent.so\npriority = 500\n"
                     "[device.second]\nfloat_dtype = f64";
    assert_ok(REGISTER("First", first_entry, NULL));
    assert_ok(REGISTER("second", second_entry, drop_in));
    memset(drop_in, 'x', sizeof drop_in - 1);
    start_log();
    tn_runtime *runtime = tn_runtime_open(NULL);
    tn_device *chosen = tn_runtime_device(runtime, NULL);
    require(chosen);
    assert_string_equal(tn_device_name(chosen), "second:0");
    assert_int_equal(tn_device_policy(chosen).float_dtype, TN_F64);
    assert_string_equal(description_of(runtime, "first"), "first");
    assert_string_equal(description_of(runtime, "second"), "second");
    assert_string_equal(find_record(runtime, "first").library, "(linked in)");
    assert_string_equal(logged(), "");
    tn_runtime_release(runtime);
}

TEST(a_name_has_one_plugin)
{
    assert_ok(REGISTER("first", first_entry, ""));
    assert_fails(REGISTER("FIRST", second_entry, NULL), TN_ERR_INVALID_ARGUMENT, "another entry");
    assert_fails(REGISTER("first", first_entry, ";"), TN_ERR_INVALID_ARGUMENT, "another drop-in");
}

TEST(the_config_has_the_last_word)
{
    tn_runtime *runtime = OPEN(.config_text = "[tenon]\ndiscover = false\n"
                                              "[backend.again]\nlibrary = libtenon-first.so\n"
                                              "[backend.second]\nenabled = false\n" //
                               SHARED_SECTION("first"));
    assert_string_equal(description_of(runtime, "again"), "first");
    assert_string_equal(description_of(runtime, "first"), "shared");
    assert_refused(tn_runtime_device(runtime, "second"), TN_ERR_NO_DEVICE, "disabled");
    tn_runtime_release(runtime);
}

TEST(it_cannot_be_isolated)
{
    tn_runtime *runtime = OPEN(.config_text = "[tenon]\nisolate = second");
    require(runtime);
    assert_refused(tn_runtime_device(runtime, "second, first"), TN_ERR_CONFIG,
                   "config text:2: isolate: it is linked into the program");
    tn_runtime_release(runtime);
}

static const tn_plugin *refusing_entry(uint32_t host_abi, const tn_host *host)
{
    (void)host_abi;
    (host->fail)(TN_ERR_PLUGIN, "not today");
    return NULL;
}

TEST(it_replaces_an_installed_plugin_and_may_fail_to_load)
{
    assert_ok(REGISTER("cpu", refusing_entry, NULL));
    tn_runtime *runtime = tn_runtime_open(NULL);
    assert_refused(tn_runtime_backend(runtime, "cpu"), TN_ERR_PLUGIN, "not today");
    assert_int_equal(find_record(runtime, "cpu").stage, TN_STAGE_ENTRY);
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_backend_is_refused_and_leaves_nothing),
        cmocka_unit_test(two_plugins_work_with_no_config_and_the_defaults_of_their_drop_ins),
        cmocka_unit_test(a_name_has_one_plugin),
        cmocka_unit_test(the_config_has_the_last_word),
        cmocka_unit_test(it_cannot_be_isolated),
        cmocka_unit_test(it_replaces_an_installed_plugin_and_may_fail_to_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
