/* The compile cache's folder and files. Eager ops fill it, each with a file of its own. */
#include "npu/fixture.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[64];

static void reopen(const char *tenon_lines, const char *npu_lines)
{
    char lines[256];
    snprintf(lines, sizeof lines, "compile_cache = %s\nlog = info\n%s", folder, tenon_lines);
    npu_open(lines, npu_lines);
    start_log();
}

static void open_empty(const char *tenon_lines)
{
    static int count;
    snprintf(folder, sizeof folder, "cache%d", count++);
    reopen(tenon_lines, "");
}

static const char *path_in_folder(const char *name)
{
    char path[128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return sandbox_path(path);
}

typedef struct listing {
    size_t count;
    off_t bytes;
    char first[PATH_MAX];
} listing;

static listing list_files(const char *pattern)
{
    glob_t found = {0};
    listing all = {0};
    glob(pattern, 0, NULL, &found);
    for (struct stat status; all.count < found.gl_pathc; all.count++) {
        require(lstat(found.gl_pathv[all.count], &status) == 0);
        all.bytes += status.st_size;
    }
    snprintf(all.first, sizeof all.first, "%s", all.count ? found.gl_pathv[0] : "");
    globfree(&found);
    return all;
}

static listing files(void)
{
    return list_files(path_in_folder("*"));
}

static void add(int number)
{
    assert_values(tn_add_scalar(vector_of(npu, TN_F32, VALUES(1, 2)), TN_INT(number)), number + 1,
                  number + 2);
}

#define assert_counts(compiled, loaded)                                                            \
    (assert_int_equal(counted->compiles, compiled), assert_int_equal(counted->loads, loaded))

TEST(a_later_runtime_loads_what_an_earlier_one_compiled)
{
    open_empty("");
    add(1);
    add(2);
    assert_counts(2, 0);
    reopen("", "");
    add(2);
    add(1);
    add(3);
    assert_counts(1, 2);
    assert_string_equal(logged(), "");

    struct stat status;
    require(stat(sandbox_path(folder), &status) == 0 && (status.st_mode & 0777) == 0700);
    require(stat(files().first, &status) == 0 && (status.st_mode & 0777) == 0600);
    assert_int_equal(files().count, 3);
}

TEST(another_driver_or_key_makes_it_stale)
{
    open_empty("");
    add(1);
    reopen("", "");
    counted->driver = "1.1";
    add(1);
    assert_counts(1, 0);
    reopen("", "refuses = sort");
    add(1);
    assert_counts(1, 0);
    reopen("", "priority = 5");
    add(1);
    assert_counts(0, 1);
}

/* Puts a copy of the plugin with this time under the name, as an upgrade would, and runs an op. */
static void add_with_build(const char *name, time_t time)
{
    char line[2 * PATH_MAX], library[PATH_MAX];
    snprintf(library, sizeof library, "%s", sandbox_path(name));
    unlink(library);
    snprintf(line, sizeof line, "cp '" BUILD_DIR "/tests/libtenon-npu.so' '%s'", library);
    require(system(line) == 0); /* NOLINT(cert-env33-c) */
    const struct timespec times[2] = {{.tv_sec = time}, {.tv_sec = time}};
    require(utimensat(AT_FDCWD, library, times, 0) == 0);
    snprintf(line, sizeof line, "library = %s", library);
    reopen("", line);
    add(1);
}

TEST(so_does_another_build_of_the_plugin)
{
    open_empty("");
    add_with_build("first.so", 1000);
    assert_counts(1, 0);
    add_with_build("equal.so", 1000);
    assert_counts(0, 1);
    add_with_build("later.so", 1001);
    assert_counts(1, 0);
}

/* A library is never unloaded, so the process still runs the old build after the file is replaced.
 * The last name stands for the next process, which loads the new build. */
TEST(a_process_that_outlives_an_upgrade_saves_nothing_as_the_new_build)
{
    open_empty("");
    add_with_build("upgraded.so", 1000);
    add_with_build("upgraded.so", 2000);
    assert_counts(0, 1);
    add_with_build("restarted.so", 2000);
    assert_counts(1, 0);
}

/* The group is compiled again, the log has the reason, and the next runtime finds a sound file. */
static void expect_replaced(const char *reason)
{
    reopen("", "");
    add(1);
    assert_counts(1, 0);
    assert_contains(logged(), reason);
    assert_int_equal(tn_last_status(), TN_OK);
    reopen("", "");
    add(1);
    assert_counts(0, 1);
}

static listing one_sound_file(void)
{
    open_empty("");
    add(1);
    return files();
}

TEST(a_file_of_any_other_length_is_replaced)
{
    listing file = one_sound_file();
    const off_t lengths[] = {0,        7, 47, 48, file.bytes / 2, file.bytes - 1, file.bytes + 1,
                             1LL << 36};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        require(truncate(file.first, lengths[i]) == 0);
        expect_replaced(lengths[i] < 48 ? "is not a compiled group" : "has the wrong length");
    }
}

TEST(so_is_one_with_any_bit_changed)
{
    listing file = one_sound_file();
    for (off_t place = file.bytes - 1; place >= 0; place -= place < 128 ? 3 : 61) {
        unsigned char byte = 0;
        int descriptor = open(file.first, O_RDWR);
        require(pread(descriptor, &byte, 1, place) == 1);
        byte ^= 1 << place % 8;
        require(pwrite(descriptor, &byte, 1, place) == 1 && close(descriptor) == 0);
        expect_replaced("so its group is compiled again");
    }
}

TEST(so_is_a_sound_file_of_another_group_or_user)
{
    open_empty("");
    add(2);
    listing other = files();
    listing file = one_sound_file();
    require(rename(other.first, file.first) == 0);
    expect_replaced("holds another group");
    if (geteuid() == 0) { /* no one else can give a file away */
        require(chown(file.first, 1, 1) == 0);
        expect_replaced("belongs to another user");
    }
}

TEST(so_is_whatever_else_has_its_name)
{
    listing file = one_sound_file();
    require(unlink(file.first) == 0 && mkfifo(file.first, 0600) == 0);
    expect_replaced("is not a regular file");
    require(unlink(file.first) == 0 && mkdir(file.first, 0700) == 0);
    expect_replaced("is not a regular file");

    const char *target = sandbox_printf("target", "mine");
    require(unlink(file.first) == 0 && symlink(target, file.first) == 0);
    expect_replaced("does not open");
    assert_int_equal(list_files(target).bytes, 4);
    assert_int_equal(files().count, 1);

    char inside[PATH_MAX + 16];
    snprintf(inside, sizeof inside, "%s/notes", file.first);
    require(unlink(file.first) == 0 && mkdir(file.first, 0700) == 0 && rename(target, inside) == 0);
    expect_replaced("is not a regular file");
    assert_int_equal(list_files(path_in_folder("*/notes")).bytes, 4);
}

TEST(a_plugin_that_fails_to_save_or_load_still_computes)
{
    open_empty("");
    counted->fault = NPU_FAILS_TO_SAVE;
    add(1);
    assert_contains(logged(), "the constants cannot be exported");
    assert_int_equal(files().count, 0);

    one_sound_file();
    reopen("", "");
    counted->fault = NPU_FAILS_TO_LOAD;
    add(1);
    assert_counts(1, 0);
    assert_contains(logged(), "the firmware refuses this code");
    assert_int_equal(tn_last_status(), TN_OK);
}

static void expect_one_warning(const char *reason)
{
    add(1);
    add(2);
    assert_counts(2, 0);
    assert_contains(logged(), reason);
    assert_null(strstr(strstr(logged(), reason) + 1, reason));
    assert_int_equal(tn_last_status(), TN_OK);
}

TEST(a_folder_that_cannot_be_made_is_one_warning)
{
    sandbox_printf("plain", "a file");
    snprintf(folder, sizeof folder, "plain/cache");
    reopen("", "");
    expect_one_warning("Not a directory; change compile_cache");
}

TEST(so_is_a_group_that_is_too_large)
{
    open_empty("compile_cache_limit = 100");
    expect_one_warning("larger than compile_cache_limit");
    assert_int_equal(files().count, 0);

    struct rlimit usual;
    open_empty("");
    require(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max}) == 0);
    tn_tensor *sum = tn_add_scalar(vector_of(npu, TN_F32, VALUES(1)), TN_INT(1));
    require(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    assert_values(sum, 2);
    assert_int_equal(files().count, 0);
}

TEST(a_folder_that_is_removed_comes_back)
{
    listing file = one_sound_file();
    require(unlink(file.first) == 0 && rmdir(sandbox_path(folder)) == 0);
    add(2);
    assert_int_equal(files().count, 1);
}

TEST(the_folder_keeps_to_its_limit_and_keeps_what_is_in_use)
{
    listing used = one_sound_file();
    char limit[64];
    snprintf(limit, sizeof limit, "compile_cache_limit = %ld", (long)used.bytes * 20);
    const char *notes = sandbox_write("notes", limit, 1);
    require(link(notes, path_in_folder("notes.group")) == 0);
    const char *abandoned = path_in_folder("0123456789abcdef0123456789abcdef.group.a1B2c3");
    require(link(notes, abandoned) == 0);
    for (int round = 0; round < 6; round++) {
        usleep(20000); /* files have coarse times */
        reopen(limit, "");
        add(1);
        assert_counts(0, 1);
        for (int i = 0; i < 10; i++) {
            add(2 + round * 10 + i);
            assert_in_range(files().bytes, 0, used.bytes * 20 + 1);
        }
    }
    assert_in_range(files().count, 17, 21);
    assert_int_equal(list_files(abandoned).count, 0);
    assert_int_equal(list_files(path_in_folder("notes.group")).count, 1);
}

/* In a child, which must not jump back into cmocka. */
static bool adds_correctly(const char *config)
{
    tn_device *device = tn_runtime_device(tn_runtime_open(config), "npu");
    const tn_tensor *one = tn_ones(TN_SHAPE(1), ON(device, TN_I32));
    bool right = device;
    for (int i = 0; i < 200 && right; i++) {
        tn_scalar sum = TN_INT(0);
        right = tn_to_scalar(tn_add_scalar(one, TN_INT(i)), &sum) == TN_OK && sum.integer == i + 1;
    }
    return right && !strstr(logged(), "compiled again") && !strstr(logged(), "promise");
}

TEST(processes_share_a_folder_while_they_trim_it)
{
    open_empty("compile_cache_limit = 100KiB");
    pid_t children[4];
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        if ((children[i] = fork()) == 0) {
            _exit(!adds_correctly(sandbox_path("runtime.ini")));
        }
    }
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        int status = -1;
        require(waitpid(children[i], &status, 0) == children[i] && status == 0);
    }
    assert_in_range(files().bytes, 50 << 10, 150 << 10);
    assert_int_equal(list_files(path_in_folder("*.group")).count, files().count);
}

static size_t files_after_one_op(const char *setting, const char *pattern)
{
    npu_open(setting, "");
    add(1);
    return list_files(sandbox_path(pattern)).count;
}

TEST(the_folder_is_the_users_unless_the_config_says_otherwise)
{
    setenv("HOME", sandbox_path("home"), 1);
    assert_int_equal(files_after_one_op("compile_cache = none", "cache/*"), 0);
    assert_int_equal(files_after_one_op("compile_cache = AUTO", "cache/tenon/*"), 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    assert_int_equal(files_after_one_op("compile_cache = auto", "home/.cache/tenon/*"), 1);
    assert_int_equal(files_after_one_op("compile_cache = ~/own", "home/own/*"), 1);
    setenv("TENON_COMPILE_CACHE", sandbox_path("named"), 1);
    assert_int_equal(files_after_one_op("compile_cache = none", "named/*"), 1);
    unsetenv("TENON_COMPILE_CACHE");

    unsetenv("HOME");
    npu_open("compile_cache = auto", "");
    add(1);
    assert_int_equal(counted->saves, 0);
    assert_refused(sandbox_runtime("[tenon]\ncompile_cache ="), TN_ERR_CONFIG, "expected a path");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        NPU_TEST(a_later_runtime_loads_what_an_earlier_one_compiled),
        NPU_TEST(another_driver_or_key_makes_it_stale),
        NPU_TEST(so_does_another_build_of_the_plugin),
        NPU_TEST(a_process_that_outlives_an_upgrade_saves_nothing_as_the_new_build),
        NPU_TEST(a_file_of_any_other_length_is_replaced),
        NPU_TEST(so_is_one_with_any_bit_changed),
        NPU_TEST(so_is_a_sound_file_of_another_group_or_user),
        NPU_TEST(so_is_whatever_else_has_its_name),
        NPU_TEST(a_plugin_that_fails_to_save_or_load_still_computes),
        NPU_TEST(a_folder_that_cannot_be_made_is_one_warning),
        NPU_TEST(so_is_a_group_that_is_too_large),
        NPU_TEST(a_folder_that_is_removed_comes_back),
        NPU_TEST(the_folder_keeps_to_its_limit_and_keeps_what_is_in_use),
        NPU_TEST(processes_share_a_folder_while_they_trim_it),
        NPU_TEST(the_folder_is_the_users_unless_the_config_says_otherwise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
