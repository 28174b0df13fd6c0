/* Each way in which a library can fail to be a plugin, and the odd ones that must load. */
#include "fixtures.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <tenon/plugin.h>

static unsigned char image[1 << 20];

static size_t read_plugin(const char *path)
{
    FILE *file = fopen(path, "rb");
    require(file);
    size_t bytes = fread(image, 1, sizeof image, file);
    require(feof(file) && fclose(file) == 0);
    return bytes;
}

static void expect_broken(const char *library, const char *keys, tn_load_stage stage,
                          const char *reason)
{
    tn_runtime *runtime =
        sandbox_runtime("[backend.bad]\nlibrary = %s\n%s\n%s", library, keys, ALONE MOCK("good"));
    assert_int_equal(find_record(runtime, "bad").state, TN_BACKEND_UNLOADED);
    for (int attempt = 0; attempt < 2; attempt++) {
        assert_null(tn_runtime_backend(runtime, "bad"));
        assert_contains(tn_last_error(), "backend bad: ");
        assert_contains(tn_last_error(), library);
        assert_error(TN_ERR_PLUGIN, reason);
    }
    tn_backend_record record = find_record(runtime, "bad");
    assert_int_equal(record.state, TN_BACKEND_BROKEN);
    assert_int_equal(record.stage, stage);
    assert_contains(record.reason, reason);
    assert_true(*record.advice);
    start_log();
    assert_string_equal(tn_device_name(tn_runtime_device(runtime, NULL)), "good:0");
    assert_contains(logged(), reason);
    tn_runtime_release(runtime);
}

TEST(each_fault_of_a_library_has_its_own_message)
{
    expect_broken(sandbox_path("absent.so"), "", TN_STAGE_FIND, "not found");
    expect_broken(sandbox_path("folder.so/"), "", TN_STAGE_FIND, "got a directory");
    require(mkfifo(sandbox_path("pipe.so"), 0600) == 0);
    expect_broken(sandbox_path("pipe.so"), "", TN_STAGE_FIND, "got a special file");
    expect_broken(sandbox_printf("text.so", "INPUT(-lc)\n"), "", TN_STAGE_LINK, "not an ELF");
    expect_broken(sandbox_write("empty.so", "", 0), "", TN_STAGE_LINK, "it is empty");
    expect_broken(PLUGIN("needy"), "", TN_STAGE_LINK,
                  "a dependency is missing: libloader_dependency.so");
    expect_broken(PLUGIN("unresolved"), "", TN_STAGE_LINK,
                  "a symbol is unresolved: undefined symbol: defined_nowhere");
    expect_broken(PLUGIN("static_tls"), "", TN_STAGE_LINK, "static TLS");
    expect_broken(PLUGIN("no_entry"), "", TN_STAGE_ENTRY, "no entry point");
    expect_broken(PLUGIN("refusing"), "", TN_STAGE_ENTRY, "the licence has run out");
    expect_broken(PLUGIN("null_slot"), "", TN_STAGE_TABLE, "the required slot 'upload'");
    expect_broken(PLUGIN("tiny"), "", TN_STAGE_TABLE, "its table has the size 0");
}

TEST(another_major_version_is_refused_with_both_versions)
{
    char versions[100];
    snprintf(versions, sizeof versions, "built for plugin ABI %u.3, and this Tenon has ABI %u.%u",
             TN_ABI_MAJOR(TN_ABI_VERSION) + 1, TN_ABI_MAJOR(TN_ABI_VERSION),
             TN_ABI_MINOR(TN_ABI_VERSION));
    expect_broken(PLUGIN("next_major"), "", TN_STAGE_TABLE, versions);
}

TEST(a_truncated_library_is_refused_and_not_mapped)
{
    read_plugin(PLUGIN("mock"));
    static const size_t sizes[] = {4, 63, 64, 300, 4096, 5000, 8192, 9000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        expect_broken(sandbox_write("cut.so", image, sizes[i]), "", TN_STAGE_LINK, "truncated");
    }
}

TEST(a_library_for_another_machine_is_named_as_such)
{
    size_t bytes = read_plugin(PLUGIN("mock"));
    image[offsetof(Elf64_Ehdr, e_machine)] = EM_S390;
    expect_broken(sandbox_write("foreign.so", image, bytes), "", TN_STAGE_LINK,
                  "another architecture");
}

TEST(nonsense_from_a_plugin_is_blamed_on_it)
{
    const mock_counts *counts = counts_of_mock();
    const char *mock = PLUGIN("mock");
    expect_broken(mock, "fault = silent", TN_STAGE_LIST, "TN_ERR_IO and gave no reason");
    expect_broken(mock, "fault = bad_status", TN_STAGE_LIST, "-77");
    expect_broken(mock, "fault = nameless", TN_STAGE_LIST, "device 0 lacks a size or a model");
    expect_broken(mock, "fault = endless", TN_STAGE_LIST, "more than 1024 devices");
    expect_broken(mock, "fault = early", TN_STAGE_CREATE, "add_device outside list_devices");
    assert_int_equal(counts->instances, 0);
}

static void expect_working(tn_runtime *runtime, const char *name, const char *description)
{
    const int32_t sent[] = {7, -8};
    int32_t back[2] = {0};
    tn_tensor *tensor =
        tn_from_bytes(sent, sizeof sent, TN_SHAPE(2),
                      TN_OPTIONS(.device = tn_runtime_device(runtime, name), .dtype = TN_I32));
    assert_ok(tn_to_bytes(tensor, back, sizeof back));
    assert_memory_equal(sent, back, sizeof sent);
    tn_release(tensor);
    tn_backend_record record = find_record(runtime, name);
    assert_int_equal(record.state, TN_BACKEND_READY);
    assert_int_equal(record.stage, TN_STAGE_DONE);
    assert_string_equal(record.description, description);
    assert_string_equal(record.reason, "");
}

TEST(a_shorter_and_a_longer_table_both_work)
{
    tn_runtime *runtime = open_config(ALONE SECTION("older", "short") SECTION("newer", "long"));
    expect_working(runtime, "older", "short");
    expect_working(runtime, "newer", "long");
    assert_int_equal(find_record(runtime, "newer").abi, TN_ABI_VERSION + 5);
    assert_refused(tn_backend_extension(tn_runtime_backend(runtime, "older"), "acme.clock"),
                   TN_ERR_UNSUPPORTED_OP, "backend older has no extension 'acme.clock'");
    tn_runtime_release(runtime);
}

TEST(plugins_with_the_same_global_symbol_each_call_their_own)
{
    /* A library is linked once, so the other order takes copies. */
    const char *copy_a = sandbox_write("a.so", image, read_plugin(PLUGIN("twin_a")));
    const char *copy_b = sandbox_write("b.so", image, read_plugin(PLUGIN("twin_b")));
    tn_runtime *runtime =
        sandbox_runtime("%s[backend.a2]\nlibrary = %s\n[backend.b2]\nlibrary = %s\n",
                        ALONE SECTION("a", "twin_a") SECTION("b", "twin_b"), copy_a, copy_b);
    expect_working(runtime, "a", "twin_a");
    expect_working(runtime, "b", "twin_b");
    expect_working(runtime, "b2", "twin_b");
    expect_working(runtime, "a2", "twin_a");
    assert_null(dlsym(RTLD_DEFAULT, "odd_name"));
    tn_runtime_release(runtime);
}

TEST(a_plugin_is_opened_only_when_it_is_needed)
{
    tn_runtime *runtime = open_config(ALONE MOCK("first") SECTION("second", "crashing")
                                          SECTION("a", "crashing") "enabled = false\n");
    assert_string_equal(tn_device_name(tn_runtime_device(runtime, NULL)), "first:0");
    assert_int_equal(find_record(runtime, "second").state, TN_BACKEND_UNLOADED);
    assert_int_equal(find_record(runtime, "a").state, TN_BACKEND_DISABLED);
    assert_refused(tn_runtime_backend(runtime, "A"), TN_ERR_NO_DEVICE, "disabled at /");
    assert_refused(tn_runtime_backend(runtime, "frist"), TN_ERR_CONFIG, "did you mean 'first'?");
    tn_runtime_release(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_of_a_library_has_its_own_message),
        cmocka_unit_test(another_major_version_is_refused_with_both_versions),
        cmocka_unit_test(a_truncated_library_is_refused_and_not_mapped),
        cmocka_unit_test(a_library_for_another_machine_is_named_as_such),
        cmocka_unit_test(nonsense_from_a_plugin_is_blamed_on_it),
        cmocka_unit_test(a_shorter_and_a_longer_table_both_work),
        cmocka_unit_test(plugins_with_the_same_global_symbol_each_call_their_own),
        cmocka_unit_test(a_plugin_is_opened_only_when_it_is_needed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
