/* A plugin's paths, its cache folder and the record of its keys. */
#include "fixtures.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tenon/plugin_services.h>
#include <unistd.h>

#define SERVED SECTION("a", "served")

static void assert_firmware(tn_runtime *runtime, const char *path)
{
    tn_device_info info = {.size = sizeof info};
    assert_ok(tn_device_describe(tn_runtime_device(runtime, "a"), &info));
    assert_string_equal(info.model, path);
    tn_runtime_release(runtime);
}

TEST(a_path_starts_at_its_file_or_the_home)
{
    assert_firmware(open_config(ALONE SERVED), "/default.bin");
    assert_firmware(open_config(ALONE SERVED "firmware = /a/b"), "/a/b");
    assert_firmware(open_config(ALONE SERVED "firmware = ./x/y.bin"), sandbox_path("x/y.bin"));
    setenv("HOME", "/home/ada", 1);
    tn_runtime *runtime = open_config(ALONE SERVED "firmware = ~/y.bin");
    setenv("HOME", "/home/bob", 1);
    assert_firmware(runtime, "/home/ada/y.bin");

    runtime = open_config(ALONE SERVED "firmware =");
    assert_refused(tn_runtime_backend(runtime, "a"), TN_ERR_CONFIG,
                   "runtime.ini:5: firmware: expected a path, got nothing");
    tn_runtime_release(runtime);
}

TEST(a_path_in_a_linked_drop_in_is_found_at_either_end)
{
    const char *target = sandbox_printf("vendor/a.ini", SERVED "firmware = fw.bin\n");
    require(symlink(target, sandbox_path("linked/a.ini")) == 0);
    setenv("TENON_BACKENDS_PATH", sandbox_path("linked"), 1);
    assert_firmware(open_config(""), sandbox_path("linked/fw.bin"));
    const char *firmware = sandbox_printf("vendor/fw.bin", "boot");
    assert_firmware(open_config(""), firmware);
    unsetenv("TENON_BACKENDS_PATH");
}

TEST(an_override_starts_where_the_runtime_was_opened)
{
    const tn_config_entry entry = {
        .size = sizeof entry, .section = "backend.a", .key = "firmware", .value = "fw.bin"};
    const char *config = sandbox_printf("a.ini", ALONE SERVED);
    require(chdir("/usr") == 0);
    tn_runtime *runtime = tn_runtime_open_with(config, &(const tn_config_entry *){&entry}, 1);
    require(chdir("/") == 0);
    assert_firmware(runtime, "/usr/fw.bin");
}

/* The caller releases the backend's runtime. */
static tn_backend *backend_with(const char *keys, const tn_plugin_services **services)
{
    tn_backend *backend = tn_runtime_backend(sandbox_runtime(ALONE "%s\n" SERVED, keys), "a");
    *services = tn_backend_extension(backend, "served.services");
    require(*services);
    start_log();
    return backend;
}

TEST(the_cache_folder_is_private_and_comes_back)
{
    const tn_plugin_services *services = NULL;
    tn_backend *backend = backend_with("compile_cache = p/q\ncompile_cache_limit = 1K", &services);
    const char *expected = sandbox_path("p/q/backend.a");
    require(access(expected, F_OK) != 0);
    for (int round = 0; round < 2; round++) {
        uint64_t limit = 0;
        struct stat facts;
        assert_string_equal(services->cache_folder(backend, &limit), expected);
        require(limit == 1024 && stat(expected, &facts) == 0 && facts.st_mode == (S_IFDIR | 0700));
        require(rmdir(expected) == 0 && rmdir(sandbox_path("p/q")) == 0);
    }
    assert_string_equal(logged(), "");
    tn_runtime_release(tn_backend_runtime(backend));
}

static void assert_no_folder(const char *keys, const char *reason)
{
    const tn_plugin_services *services = NULL;
    tn_backend *backend = backend_with(keys, &services);
    assert_null(services->cache_folder(backend, NULL));
    if (reason) {
        assert_contains(logged(), reason);
        start_log();
    }
    assert_null(services->cache_folder(backend, NULL));
    assert_string_equal(logged(), "");
    tn_runtime_release(tn_backend_runtime(backend));
}

TEST(an_unusable_cache_folder_is_one_warning)
{
    assert_no_folder("compile_cache = none", NULL);
    sandbox_printf("file", "text");
    assert_no_folder("compile_cache = file",
                     "file/backend.a: Not a directory; change compile_cache");
    require(symlink(sandbox_path("."), sandbox_path("link/backend.a")) == 0);
    assert_no_folder("compile_cache = link", "it is a link or a file");
    const char *open = sandbox_path("open/backend.a");
    require(mkdir(open, 0700) == 0 && chmod(open, 0777) == 0);
    assert_no_folder("compile_cache = open", "other users may write to it");
    /* Only root can give a folder away, and only others can be refused their own. */
    bool is_root = geteuid() == 0;
    require(chmod(open, 0500) == 0 && (!is_root || chown(open, 1, 1) == 0));
    assert_no_folder("compile_cache = open", is_root ? "another user" : "Permission denied");
}

TEST(without_a_trace_the_clock_stands_at_zero)
{
    const tn_plugin_services *services = NULL;
    tn_backend *backend = backend_with("layers = verify", &services);
    assert_int_equal(services->trace_clock(backend), 0);
    assert_fails(services->option_path(backend, "firmware", &(const char *){NULL}), TN_ERR_PLUGIN,
                 "outside create and list_devices");
    tn_runtime_release(tn_backend_runtime(backend));
}

TEST(the_keys_are_on_record_once_the_plugin_has_been_tried)
{
    tn_runtime *runtime = open_config(ALONE SERVED "absent = yes\nLanes = 2\n");
    tn_backend_key key = {.size = sizeof key};
    assert_fails(tn_runtime_backend_key(runtime, 0, 0, &key), TN_ERR_INDEX, "below 0");
    assert_refused(tn_runtime_backend(runtime, "a"), TN_ERR_NO_DEVICE, "no card");
    assert_int_equal(find_record(runtime, "a").key_count, 8);
    assert_ok(tn_runtime_backend_key(runtime, 0, 0, &key));
    assert_string_equal(key.name, "lanes");
    assert_string_equal(key.value, "2");
    assert_string_equal(key.default_value, "4");
    assert_string_equal(key.accepts, "1 to 8");
    assert_fails(tn_runtime_backend_key(runtime, 0, 8, &key), TN_ERR_INDEX, "below 8");
    assert_fails(tn_runtime_backend_key(runtime, 1, 0, &key), TN_ERR_INDEX, "below 1");
    tn_runtime_release(runtime);
}

TEST(a_plugin_without_hardware_warns_only_of_misspelt_keys)
{
    tn_runtime *runtime = open_config(ALONE SERVED "absent = yes\nlnaes = 2\ncolour = red\n");
    assert_refused(tn_runtime_backend(runtime, "a"), TN_ERR_NO_DEVICE, "no card");
    assert_contains(logged(), ":6: backend a does not use the key 'lnaes'; did you mean 'lanes'?");
    assert_null(strstr(logged(), "colour"));
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_starts_at_its_file_or_the_home),
        cmocka_unit_test(a_path_in_a_linked_drop_in_is_found_at_either_end),
        cmocka_unit_test(an_override_starts_where_the_runtime_was_opened),
        cmocka_unit_test(the_cache_folder_is_private_and_comes_back),
        cmocka_unit_test(an_unusable_cache_folder_is_one_warning),
        cmocka_unit_test(without_a_trace_the_clock_stands_at_zero),
        cmocka_unit_test(the_keys_are_on_record_once_the_plugin_has_been_tried),
        cmocka_unit_test(a_plugin_without_hardware_warns_only_of_misspelt_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
