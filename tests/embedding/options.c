/* tn_runtime_open_options: a config as text, and what a sealed runtime leaves out. */
#include "fixtures.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* It comes first, since the default runtime stays once it is open. */
TEST(no_default_opens_beside_a_sealed_runtime)
{
    tn_runtime *sealed = OPEN(.sealed = true, .config_text = "[backend.cpu]");
    require(sealed);
    assert_refused(tn_zeros(TN_SHAPE(1), NULL), TN_ERR_CONFIG, "tn_runtime_set_default");
    assert_refused(tn_runtime_default(), TN_ERR_CONFIG, "sealed");
    tn_runtime_release(sealed);
    assert_false(tn_runtime_is_sealed(tn_runtime_default()));
    assert_non_null(tn_runtime_default());

    require(sealed = OPEN(.sealed = true, .config_text = "[backend.cpu]"));
    assert_ok(tn_runtime_set_default(sealed));
    tn_tensor *x = tn_zeros(TN_SHAPE(1), NULL);
    assert_ptr_equal(tn_backend_runtime(tn_device_backend(tn_tensor_device(x))), sealed);
    tn_release(x);
    tn_runtime_release(sealed);
}

TEST(a_text_stands_for_the_config_file)
{
    require(setenv("TENON_CONFIG", "/absent.ini", 1) == 0 && setenv("TENON_LOG", "error", 1) == 0);
    require(chdir(sandbox_path("")) == 0);
    const tn_config_entry precision = {sizeof precision, 0, "tenon", "precision", "relaxed", NULL};
    tn_runtime *runtime =
        OPEN(.config_text = "[tenon]\r\nlog = info\r\nfallback = error\rprecision = strict\n" //
             SHARED_SECTION("small") "file = ./weights",
             .overrides = &(const tn_config_entry *){&precision}, .override_count = 1);
    require(runtime && chdir("/") == 0);
    tn_config_entry entry = find_setting(runtime, "tenon", "fallback");
    assert_string_equal(entry.value, "error");
    assert_string_equal(entry.source, "config text");
    assert_int_equal(entry.line, 3);
    assert_string_equal(find_setting(runtime, "tenon", "log").value, "error");
    assert_string_equal(find_setting(runtime, "tenon", "precision").value, "relaxed");
    assert_string_equal(model_of(runtime, "small"), sandbox_path("weights"));
    tn_runtime_release(runtime);
    require(unsetenv("TENON_CONFIG") == 0 && unsetenv("TENON_LOG") == 0);
}

TEST(a_sealed_runtime_has_only_what_it_is_given)
{
    const char *file = sandbox_printf("given.ini", SHARED_SECTION("small"));
    require(setenv("TENON_LOG", "nonsense", 1) == 0 && setenv("TENON_CONFIG", file, 1) == 0);
    tn_runtime *runtime = OPEN(.sealed = true);
    require(runtime && tn_runtime_is_sealed(runtime));
    assert_int_equal(tn_runtime_backend_count(runtime), 0);
    assert_null(tn_runtime_drop_in_folder(runtime, 0));
    assert_string_equal(find_setting(runtime, "tenon", "compile_cache").value, "none");
    assert_refused(tn_runtime_device(runtime, NULL), TN_ERR_NO_DEVICE, "tn_register_backend");
    tn_runtime_release(runtime);

    require(runtime = OPEN(.sealed = true, .config_path = file));
    assert_int_equal(tn_runtime_backend_count(runtime), 1);
    assert_string_equal(model_of(runtime, "small"), "sealed");
    tn_runtime_release(runtime);
    require(unsetenv("TENON_LOG") == 0);

    require(runtime = tn_runtime_open_options(NULL));
    assert_string_equal(model_of(runtime, "small"), "open");
    tn_runtime_release(runtime);
    require(unsetenv("TENON_CONFIG") == 0);
}

TEST(a_sealed_runtime_refuses_a_file_that_it_would_have_to_look_up)
{
    static const char *const cases[][2] = {
        {"[tenon]\ncompile_cache = auto", "text:2: compile_cache: a sealed runtime"},
        {"[tenon]\ncompile_cache = ~/cache", "does not look up '~'"},
        {"[backend.acme]\nlibrary = ~/acme.so", "does not look up '~'"},
        {"[tenon]\nlayers = trace", "needs the key trace_file"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(OPEN(.sealed = true, .config_text = cases[i][0]), TN_ERR_CONFIG,
                       cases[i][1]);
    }
    assert_refused(OPEN(.sealed = true, .config_path = "~/tenon.ini"), TN_ERR_CONFIG, "'~'");

    tn_runtime *runtime = OPEN(.sealed = true, .config_text = SHARED_SECTION("a") "file = ~/x");
    require(runtime);
    assert_refused(tn_runtime_device(runtime, "a"), TN_ERR_CONFIG, "text:3: file: ~/x: a sealed");
    tn_runtime_release(runtime);
}

TEST(bad_options_are_refused)
{
    const tn_status invalid = TN_ERR_INVALID_ARGUMENT;
    assert_refused(tn_runtime_open_options(&(tn_runtime_options){.sealed = true}), invalid, "size");
    assert_refused(OPEN(.config_path = "a.ini", .config_text = ""), invalid, "got both");
    assert_refused(OPEN(.override_count = -1), invalid, "got -1 and 0");
    assert_refused(OPEN(.override_count = 1), invalid, "an override");
    assert_refused(OPEN(.drop_in_folder_count = 1), invalid, "got NULL");
    assert_refused(OPEN(.config_text = "\nlog = info"), TN_ERR_CONFIG, "config text:2: expected");
    assert_false(tn_runtime_is_sealed(NULL));

    enum { LIMIT = 1 << 20 };
    static char blank[LIMIT + 2];
    memset(blank, ' ', LIMIT + 1);
    assert_refused(OPEN(.config_text = blank), TN_ERR_CONFIG, "at most 1048576 bytes");
    tn_runtime *runtime = OPEN(.config_text = blank + 1);
    require(runtime);
    tn_runtime_release(runtime);
}

TEST(utf16_is_decoded_in_both_byte_orders)
{
    uint16_t text[] = u"\ufeff[backend.a]\nenabled = no\nkey = a\u00e9\u20ac\U0001f600";
    const size_t bytes = sizeof text - sizeof *text;
    for (int order = 0; order < 2; order++) {
        tn_runtime *runtime = tn_runtime_open(sandbox_write("wide.ini", text, bytes));
        require(runtime);
        assert_string_equal(find_setting(runtime, "backend.a", "key").value,
                            "a\u00e9\u20ac\U0001f600");
        tn_runtime_release(runtime);
        for (size_t cut = 1; cut < 4; cut++) {
            assert_refused(tn_runtime_open(sandbox_write("cut.ini", text, bytes - cut)),
                           TN_ERR_CONFIG, "cannot decode");
        }
        for (size_t i = 0; i < COUNT_OF(text); i++) {
            text[i] = __builtin_bswap16(text[i]);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_default_opens_beside_a_sealed_runtime),
        cmocka_unit_test(a_text_stands_for_the_config_file),
        cmocka_unit_test(a_sealed_runtime_has_only_what_it_is_given),
        cmocka_unit_test(a_sealed_runtime_refuses_a_file_that_it_would_have_to_look_up),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(utf16_is_decoded_in_both_byte_orders),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
