/* Where the config comes from, and which source wins. */
#include "support/expect.h"
#include "support/sandbox.h"
#include "support/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void expect_source(tn_runtime *runtime, const char *section, const char *key,
                          const char *value, const char *source)
{
    tn_config_entry entry = find_setting(runtime, section, key);
    require(entry.value);
    assert_string_equal(entry.value, value);
    assert_contains(entry.source, source);
}

static void expect_fallback(const char *given, const char *value, const char *source)
{
    tn_runtime *runtime = tn_runtime_open(given);
    expect_source(runtime, "tenon", "fallback", value, source);
    tn_runtime_release(runtime);
}

TEST(one_file_is_found_in_a_fixed_order)
{
    setenv("HOME", sandbox_path("home"), 1);
    setenv("XDG_CONFIG_HOME", "relative", 1);
    sandbox_printf("home/.config/tenon/tenon.ini", "[tenon]\nfallback = allow");
    expect_fallback(NULL, "allow", "/.config/tenon/tenon.ini");

    setenv("XDG_CONFIG_HOME", sandbox_path("xdg"), 1);
    const char *xdg = sandbox_printf("xdg/tenon/tenon.ini", "[tenon]\nfallback = error");
    setenv("TENON_CONFIG", "", 1);
    expect_fallback(NULL, "error", xdg);

    setenv("TENON_CONFIG", sandbox_printf("named.ini", "[tenon]\nlog = error"), 1);
    expect_fallback(NULL, "warn", "default");
    expect_fallback(sandbox_printf("given.ini", "[tenon]\nfallback = allow"), "allow", "given.ini");

    setenv("TENON_CONFIG", sandbox_path("absent.ini"), 1);
    assert_refused(tn_runtime_open(NULL), TN_ERR_CONFIG, "TENON_CONFIG: /");
    unsetenv("TENON_CONFIG");
    require(remove(xdg) == 0);
}

TEST(the_working_directory_is_never_searched)
{
    static const char *const decoys[] = {"here/tenon.ini", "here/tenon/tenon.ini", "here/x.ini",
                                         "here/backends.d/x.ini", "here/.config/tenon/tenon.ini"};
    for (size_t i = 0; i < COUNT_OF(decoys); i++) {
        sandbox_printf(decoys[i], "[backend.decoy]\nlibrary = /decoy.so");
    }
    require(chdir(sandbox_path("here/")) == 0);
    setenv("TENON_BACKENDS_PATH", "::", 1);
    setenv("XDG_CONFIG_HOME", ".", 1);
    setenv("HOME", ".", 1);
    tn_runtime *runtime = tn_runtime_open(NULL);
    assert_null(find_setting(runtime, "backend.decoy", "library").value);
    tn_runtime_release(runtime);
    require(chdir("/") == 0);
}

TEST(variables_override_the_file_and_the_program_overrides_them)
{
    static const char *const cases[][4] = {{"TENON_DEVICE", " B:1,a ", "device", "b:1, a"},
                                           {"TENON_FALLBACK", "ERROR", "fallback", "error"},
                                           {"TENON_LAYERS", "none", "layers", "none"},
                                           {"TENON_LOG", "error", "log", "error"}};
    const char *path = sandbox_printf(
        "file.ini", "[tenon]\ndevice = c\nfallback = allow\nlayers = verify\nlog = warning\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv(cases[i][0], cases[i][1], 1);
        tn_runtime *runtime = tn_runtime_open(path);
        expect_source(runtime, "tenon", cases[i][2], cases[i][3], cases[i][0]);
        tn_runtime_release(runtime);
        setenv(cases[i][0], "b a d", 1);
        assert_refused(tn_runtime_open(path), TN_ERR_CONFIG, cases[i][0]);
        unsetenv(cases[i][0]);
    }
    setenv("TENON_FALLBACK", "error", 1);
    tn_config_entry entry = {
        .size = sizeof entry, .section = "Tenon", .key = "Fallback", .value = "warn"};
    const tn_config_entry *overrides[] = {&entry};
    tn_runtime *runtime = tn_runtime_open_with(path, overrides, 1);
    expect_source(runtime, "tenon", "fallback", "warn", "program");
    tn_runtime_release(runtime);
    entry.value = NULL;
    assert_refused(tn_runtime_open_with(path, overrides, 1), TN_ERR_INVALID_ARGUMENT, "override");
    unsetenv("TENON_FALLBACK");
}

static tn_runtime *open_overriding(const char *text, const char *section, const char *key,
                                   const char *value)
{
    const char *path = sandbox_printf(
        "user.ini", "[backend.m]\nlibrary = %s/tests/libloader_mock.so\ndevices = 2\n%s", BUILD_DIR,
        text);
    tn_config_entry entry = {.size = sizeof entry, .section = section, .key = key, .value = value};
    return tn_runtime_open_with(path, (const tn_config_entry *[]){&entry}, 1);
}

static uint64_t limit_of(tn_runtime *runtime, const char *device)
{
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(tn_runtime_device(runtime, device), &stats));
    return stats.limit;
}

TEST(an_override_wins_over_a_section_for_one_device)
{
    tn_runtime *runtime =
        open_overriding("[device.m:0]\nmemory_limit = 100", "device.m", "memory_limit", "200");
    assert_int_equal(limit_of(runtime, "m:0"), 200);
    assert_null(find_setting(runtime, "device.m:0", "memory_limit").value);
    tn_runtime_release(runtime);

    runtime = open_overriding("[device.m]\nmemory_limit = 100\n[device.m:00]\nmemory_limit = 300",
                              "device.m:0", "memory_limit", "200");
    assert_int_equal(limit_of(runtime, "m:0"), 200);
    assert_int_equal(limit_of(runtime, "m:1"), 100);
    tn_runtime_release(runtime);
}

TEST(a_bad_value_fails_only_where_it_is_not_overridden)
{
    setenv("TENON_LOG", "loud", 1);
    tn_runtime *runtime = open_overriding("[tenon]\nlog = louder", "tenon", "log", "error");
    expect_source(runtime, "tenon", "log", "error", "program");
    start_log();
    tn_runtime_log(runtime, TN_LOG_WARN, "hidden");
    tn_runtime_log(runtime, TN_LOG_ERROR, "shown %d", 1);
    assert_true(strstr(logged(), "shown 1") && !strstr(logged(), "hidden"));
    tn_runtime_release(runtime);
    assert_refused(open_overriding("", "tenon", "fallback", "error"), TN_ERR_CONFIG, "TENON_LOG");
    unsetenv("TENON_LOG");
    assert_refused(open_overriding("", "tenon", "log", "loud"), TN_ERR_CONFIG, "program: log");

    runtime = open_overriding("[device.m]\nmemory_limit = lots", "device.m:0", "memory_limit", "9");
    assert_int_equal(limit_of(runtime, "m:0"), 9);
    assert_refused(tn_runtime_device(runtime, "m:1"), TN_ERR_CONFIG,
                   "user.ini:5: memory_limit: expected a size");
    tn_runtime_release(runtime);
}

TEST(drop_ins_merge_key_by_key_in_name_order)
{
    sandbox_printf("one/b.ini", "[backend.x]\nb = 1b\nc = 1b\nd = 1b\n");
    sandbox_printf("one/a.ini", "[backend.x]\nlibrary = ./x.so\na = 1a\nb = 1a\n");
    sandbox_printf("two/a.ini", "[backend.x]\nc = 2a\nd = 2a\n");
    sandbox_printf("two/z.ini.dpkg-old", "[backend.x]\na = backup\n");
    sandbox_printf("two/.z.ini", "[backend.x]\na = hidden\n");
    char folders[2000];
    snprintf(folders, sizeof folders, "%s:%s", sandbox_path("one"), sandbox_path("two"));
    setenv("TENON_BACKENDS_PATH", folders, 1);
    start_log();
    tn_runtime *runtime = sandbox_runtime("[backend.x]\nd = file\n");
    expect_source(runtime, "backend.x", "a", "1a", "one/a.ini");
    expect_source(runtime, "backend.x", "b", "1b", "one/b.ini");
    expect_source(runtime, "backend.x", "c", "2a", "two/a.ini");
    expect_source(runtime, "backend.x", "d", "file", "runtime.ini");
    assert_string_equal(find_record(runtime, "x").library, sandbox_path("one/x.so"));
    assert_string_equal(logged(), "");
    tn_runtime_release(runtime);
}

TEST(a_broken_drop_in_is_a_warning_and_stops_no_other)
{
    sandbox_printf("bad/1.ini", "[backend.half]\nlibrary = /half.so\nnonsense\n");
    sandbox_printf("bad/2.ini", "[tenon]\ndevice = evil\n[device.other]\n[what]\n"
                                "[backend.x]\nlibrary = /x.so\npriority = high\n");
    sandbox_path("bad/3.ini/");
    require(mkfifo(sandbox_path("bad/4.ini"), 0600) == 0);
    require(symlink("nowhere", sandbox_path("bad/5.ini")) == 0);
    sandbox_printf("bad/6.ini", "[backend.good]\nlibrary = /good.so\n");
    setenv("TENON_BACKENDS_PATH", sandbox_path("bad"), 1);
    start_log();
    tn_set_error(TN_ERR_SHAPE, "an earlier failure");
    tn_runtime *runtime = sandbox_runtime("%s", "");
    assert_error(TN_ERR_SHAPE, "an earlier failure");
    expect_source(runtime, "backend.good", "library", "/good.so", "6.ini");
    expect_source(runtime, "backend.x", "priority", "0", "default");
    expect_source(runtime, "tenon", "device", "auto", "default");
    assert_null(find_setting(runtime, "backend.half", "library").value);
    static const char *const warnings[] = {"1.ini:3: expected",
                                           "2.ini:1: a drop-in holds only",
                                           "2.ini:3: a drop-in holds only",
                                           "2.ini:4: unknown section",
                                           "2.ini:7: priority",
                                           "3.ini: expected a config file",
                                           "4.ini: expected a file",
                                           "5.ini: cannot read"};
    for (size_t i = 0; i < COUNT_OF(warnings); i++) {
        assert_contains(logged(), warnings[i]);
    }
    tn_runtime_release(runtime);

    start_log();
    runtime = sandbox_runtime("[tenon]\ndiscover = false\n");
    assert_int_equal(tn_runtime_backend_count(runtime), 0);
    assert_string_equal(logged(), "");
    tn_runtime_release(runtime);

    setenv("TENON_BACKENDS_PATH", sandbox_path("missing"), 1);
    tn_runtime_release(sandbox_runtime("%s", ""));
    assert_contains(logged(), "missing: cannot read the drop-in folder");
    unsetenv("TENON_BACKENDS_PATH");
}

TEST(a_library_is_relative_to_its_file_or_in_the_plugin_folder)
{
    sandbox_printf("start/etc/a.ini", "[backend.a]\nlibrary = ../lib/a.so\n"
                                      "[backend.b]\nlibrary = libb.so.1\n"
                                      "[backend.c]\nlibrary = acme\n"
                                      "[backend.d]\nlibrary = ~/d.so\n");
    setenv("HOME", "/home/someone", 1);
    require(chdir(sandbox_path("start")) == 0);
    tn_runtime *runtime = tn_runtime_open("etc/a.ini");
    require(chdir("/") == 0);
    assert_contains(find_record(runtime, "a").library, "/start/etc/../lib/a.so");
    assert_contains(find_record(runtime, "b").library, "/lib/tenon/libb.so.1");
    assert_contains(find_record(runtime, "c").library, "/lib/tenon/libtenon-acme.so");
    assert_string_equal(find_record(runtime, "d").library, "/home/someone/d.so");
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_file_is_found_in_a_fixed_order),
        cmocka_unit_test(the_working_directory_is_never_searched),
        cmocka_unit_test(variables_override_the_file_and_the_program_overrides_them),
        cmocka_unit_test(an_override_wins_over_a_section_for_one_device),
        cmocka_unit_test(a_bad_value_fails_only_where_it_is_not_overridden),
        cmocka_unit_test(drop_ins_merge_key_by_key_in_name_order),
        cmocka_unit_test(a_broken_drop_in_is_a_warning_and_stops_no_other),
        cmocka_unit_test(a_library_is_relative_to_its_file_or_in_the_plugin_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
