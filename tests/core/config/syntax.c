/* The INI syntax, and above all what inih alone would get wrong. */
#include "support/expect.h"
#include "support/sandbox.h"
#include "support/settings.h"

#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BACKEND "[backend.x]\nlibrary = /x.so\n"

/* A run of one letter, which lasts until the next call. */
static const char *run_of(char letter, size_t length)
{
    static char text[(1 << 20) + 2];
    memset(text, letter, length);
    text[length] = '\0';
    return text;
}

static void expect_setting(tn_runtime *runtime, const char *section, const char *key,
                           const char *value)
{
    const char *found = find_setting(runtime, section, key).value;
    require(found);
    assert_string_equal(found, value);
    tn_runtime_release(runtime);
}

static void expect_usual_meaning(tn_runtime *runtime)
{
    assert_string_equal(find_setting(runtime, "tenon", "device").value, "x:1, cpu");
    assert_string_equal(find_setting(runtime, "tenon", "fallback").value, "error");
    assert_int_equal(find_setting(runtime, "tenon", "fallback").line, 3);
    assert_string_equal(find_setting(runtime, "backend.x", "enabled").value, "false");
    expect_setting(runtime, "backend.x", "library", "/A b/\u00e0");
}

TEST(ordinary_ways_of_typing_change_nothing)
{
    static const char *const texts[] = {
        "[tenon]\ndevice = x:1, cpu\nfallback = error\n[backend.x]\nenabled = false\n"
        "library = /A b/\u00e0\n",
        "\ufeff[tenon]\r\ndevice=x:1,cpu\r\nfallback=error\r\n[backend.x]\r\nenabled=no\r\n"
        "library=/A b/\u00e0",
        "[tenon]\rdevice = x:1, cpu\rfallback = error\r[backend.x]\renabled = 0\r"
        "library = /A b/\u00e0\r",
        "[TENON]\nDevice = X:1, CPU\nFALLBACK = Error\n[Backend.X]\nENABLED = OFF\n"
        "LIBRARY = /A b/\u00e0\n",
        "  [ tenon ]\n\tdevice = x : 1 , cpu ,\n    fallback\t=\terror  \n  [ backend . x ]\n"
        "  enabled : false\n    library: /A b/\u00e0\t\n",
        "[tenon]\ndevice = \"x:1\", 'cpu'\nfallback = 'error'\n[backend.x]\n"
        "enabled = \u201cfalse\u201d\nlibrary = \"/A b/\u00e0\" ; why\n",
        "[tenon] ; a\ndevice = \"x:1, cpu\" # b\nfallback = error\t# c = d\n# [e]\n  ; f\n"
        "[backend.x] # g\nenabled = false ; h\nlibrary = /A b/\u00e0 #\n",
        "\u00a0[tenon]\u00a0\ndevice\u00a0=\u00a0x:1,\u00a0cpu\nfallback\u202f= error\u00a0; a\n"
        "\u00a0\n[backend.x]\nenabled\xa0=\xa0"
        "false\u200b\nlibrary =\u3000/A b/\u00e0\u00a0\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        expect_usual_meaning(sandbox_runtime("%s", texts[i]));
    }
}

TEST(utf16_is_read_in_both_byte_orders)
{
    uint16_t text[] = u"\ufeff[tenon]\r\ndevice = x:1, cpu\r\nfallback = error\r\n[backend.x]\r\n"
                      u"enabled = false\r\nlibrary = /A b/\u00e0\r\n";
    size_t bytes = sizeof text - 2;
    expect_usual_meaning(tn_runtime_open(sandbox_write("little.ini", text, bytes)));
    for (size_t i = 0; i < COUNT_OF(text); i++) {
        text[i] = __builtin_bswap16(text[i]);
    }
    expect_usual_meaning(tn_runtime_open(sandbox_write("big.ini", text, bytes)));
    assert_refused(tn_runtime_open(sandbox_write("odd.ini", text, bytes - 1)), TN_ERR_CONFIG,
                   "odd.ini:1: cannot decode");
}

TEST(a_long_value_arrives_whole)
{
    static const size_t lengths[] = {180, 187, 188, 189, 198, 199, 200, 201, 4096, 100000};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const char *path = run_of('/', lengths[i]);
        expect_setting(sandbox_runtime("[backend.x]\nlibrary = %s ; why\n", path), "backend.x",
                       "library", path);
    }
    const char *gap = run_of(' ', 500);
    expect_setting(sandbox_runtime("[tenon]\n%slog%s=%serror%s", gap, gap, gap, gap), "tenon",
                   "log", "error");
}

TEST(the_tail_of_a_long_comment_sets_nothing)
{
    for (size_t length = 175; length < 205; length++) {
        const char *filler = run_of('-', length);
        expect_setting(
            sandbox_runtime("[tenon]\n;%slog = error\nhost = cpu ;%slog = error\n", filler, filler),
            "tenon", "log", "warn");
    }
}

TEST(long_section_names_stay_apart)
{
    const char *stem = run_of('n', 300);
    tn_runtime *runtime = sandbox_runtime(
        "[backend.%s1]\nlibrary = /one\n[backend.%s2]\nlibrary = /two\n", stem, stem);
    char name[400];
    snprintf(name, sizeof name, "backend.%.300s1", stem);
    expect_setting(runtime, name, "library", "/one");
}

TEST(a_section_without_keys_is_seen)
{
    assert_refused(sandbox_runtime("[tenon]\n[tenno]\n"), TN_ERR_CONFIG,
                   "runtime.ini:2: unknown section [tenno]; did you mean [tenon]?");
    expect_setting(sandbox_runtime("[tenon]\ndiscover = no\nlog = error\n[backend.empty]\n"),
                   "backend.empty", "library", "libtenon-empty.so");
}

TEST(an_indented_line_continues_nothing)
{
    const char *text = BACKEND "a = 1\n  y = 2\n  [backend.b]\n  library = /b.so\n";
    expect_setting(sandbox_runtime("%s", text), "backend.x", "a", "1");
    expect_setting(sandbox_runtime("%s", text), "backend.x", "y", "2");
    expect_setting(sandbox_runtime("%s", text), "backend.b", "library", "/b.so");
    assert_refused(sandbox_runtime("[tenon]\ndevice = cuda,\n  cpu\n"), TN_ERR_CONFIG,
                   "runtime.ini:3: expected 'key = value'");
}

TEST(comments_start_after_white_space_and_outside_quotes)
{
    static const char *const cases[][2] = {
        {"a;b#c", "a;b#c"},   {"a ;b", "a"},
        {"a #b", "a"},        {"\"a ; b # c\"", "a ; b # c"},
        {"' a ' ; b", " a "}, {"; b", ""},
        {"a:b=c", "a:b=c"},   {"it's ; b", "it's"},
        {"\"\"", ""},         {"C:\\dir\\", "C:\\dir\\"},
        {"100%s", "100%s"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_setting(sandbox_runtime(BACKEND "key = %s\n", cases[i][0]), "backend.x", "key",
                       cases[i][1]);
    }
}

TEST(a_malformed_line_is_named)
{
    static const char *const cases[][2] = {
        {"[tenon]\n\ndevice cpu\n", ":3: expected 'key = value'"},
        {"[tenon]\n= cpu\n", ":2: expected 'key = value'"},
        {"[tenon]\nlog ; = info\n", ":2: expected 'key = value'"},
        {"[tenon\n", ":1: expected ']'"},
        {"[tenon] log = info\n", ":1: expected the line to end"},
        {"[tenon]\ndevice = \"cpu\n", ":2: expected a closing \""},
        {"; a\ndevice = cpu\n", ":2: expected a section such as [tenon]"},
        {"[tenon]\r\r// a\rlog = info", ":3: expected 'key = value'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(sandbox_runtime("%s", cases[i][0]), TN_ERR_CONFIG, cases[i][1]);
    }
}

TEST(what_is_no_text_file_is_refused)
{
    const char text[] = "[tenon]\ndevice = cpu\0, cuda\n";
    assert_refused(tn_runtime_open(sandbox_write("nul.ini", text, sizeof text - 1)), TN_ERR_CONFIG,
                   "nul.ini:2: expected text, got a NUL");
    assert_refused(tn_runtime_open(sandbox_path("folder.ini/")), TN_ERR_CONFIG, "got a directory");
    assert_refused(tn_runtime_open(sandbox_path("absent.ini")), TN_ERR_CONFIG,
                   "absent.ini: cannot read the config file: No such file");
    assert_refused(tn_runtime_open(""), TN_ERR_CONFIG, "empty string");
    assert_refused(tn_runtime_open("/dev/zero"), TN_ERR_CONFIG, "at most 1048576 bytes");
}

TEST(an_empty_file_and_a_pipe_are_read)
{
    expect_setting(sandbox_runtime("%s", ""), "tenon", "device", "auto");
    int ends[2];
    require(pipe(ends) == 0 && write(ends[1], "[tenon]\nlog=error", 17) == 17);
    close(ends[1]);
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    expect_setting(tn_runtime_open(path), "tenon", "log", "error");
    close(ends[0]);
}

TEST(each_limit_is_exact)
{
    expect_setting(sandbox_runtime("%s", run_of(';', 1 << 20)), "tenon", "log", "warn");
    assert_refused(sandbox_runtime("%s", run_of(';', (1 << 20) + 1)), TN_ERR_CONFIG, "at most");
    expect_setting(sandbox_runtime(BACKEND "%s = 1", run_of('k', 128)), "backend.x",
                   run_of('k', 128), "1");
    assert_refused(sandbox_runtime(BACKEND "%s = 1", run_of('k', 129)), TN_ERR_CONFIG,
                   ":3: a key has at most 128 bytes");
    static char headers[10001 * 8];
    for (size_t i = 0; i < sizeof headers; i++) {
        headers[i] = "[tenon]\n"[i % 8];
    }
    expect_setting(tn_runtime_open(sandbox_write("full.ini", headers, sizeof headers - 8)), "tenon",
                   "log", "warn");
    assert_refused(tn_runtime_open(sandbox_write("over.ini", headers, sizeof headers)),
                   TN_ERR_CONFIG, ":10001: a config file holds at most 10000");
}

static int count_pairs(void *count, const char *section, const char *key, const char *value)
{
    (void)section, (void)key, (void)value;
    return ++*(int *)count;
}

TEST(a_program_that_uses_inih_finds_it_as_it_was)
{
    tn_runtime_release(sandbox_runtime("[tenon]\n  log = error\n"));
    int count = 0;
    assert_int_equal(ini_parse_string("a = 1\n  continued\n", count_pairs, &count), 0);
    assert_int_equal(count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_ways_of_typing_change_nothing),
        cmocka_unit_test(utf16_is_read_in_both_byte_orders),
        cmocka_unit_test(a_long_value_arrives_whole),
        cmocka_unit_test(the_tail_of_a_long_comment_sets_nothing),
        cmocka_unit_test(long_section_names_stay_apart),
        cmocka_unit_test(a_section_without_keys_is_seen),
        cmocka_unit_test(an_indented_line_continues_nothing),
        cmocka_unit_test(comments_start_after_white_space_and_outside_quotes),
        cmocka_unit_test(a_malformed_line_is_named),
        cmocka_unit_test(what_is_no_text_file_is_refused),
        cmocka_unit_test(an_empty_file_and_a_pipe_are_read),
        cmocka_unit_test(each_limit_is_exact),
        cmocka_unit_test(a_program_that_uses_inih_finds_it_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
