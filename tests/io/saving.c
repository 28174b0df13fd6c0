/* Saving never damages what was there, and leaves nothing else behind. */
#include "support/expect.h"
#include "support/sandbox.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tenon/io.h>
#include <unistd.h>

static tn_tensor *filled(int64_t count, int value)
{
    return tn_full(TN_SHAPE(count), TN_INT(value), TN_OPTIONS(.dtype = TN_U8));
}

static void expect_saved(const char *path, int value)
{
    tn_scalar got = {0};
    assert_ok(tn_to_scalar(tn_load(path, NULL), &got));
    assert_int_equal(got.integer, value);
}

static int count_files(const char *folder)
{
    DIR *listing = opendir(sandbox_path(folder));
    require(listing);
    int count = -2;
    while (readdir(listing)) {
        count++;
    }
    closedir(listing);
    return count;
}

/* A limit on the size of files stands for a full disk, or with its signal for a kill. */
static int save_past_a_limit(const char *path, void (*on_signal)(int))
{
    tn_tensor *large = filled(100000, 2);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, on_signal);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, 5000});
        _exit(tn_save(path, large));
    }
    int status = 0;
    require(waitpid(child, &status, 0) == child);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

TEST(a_full_disk_or_a_kill_leaves_the_old_file_whole)
{
    const char *paths[] = {sandbox_path("full/a.npy"), sandbox_path("full/a.safetensors")};
    for (int i = 0; i < 2; i++) {
        assert_ok(tn_save(paths[i], filled(1, 7)));
        assert_int_equal(save_past_a_limit(paths[i], SIG_IGN), TN_ERR_IO);
        assert_int_equal(count_files("full"), i + 1);
    }
    for (int i = 0; i < 2; i++) {
        assert_int_equal(save_past_a_limit(paths[i], SIG_DFL), -SIGXFSZ);
        expect_saved(paths[i], 7);
    }
}

TEST(no_file_is_replaced_until_all_are_written)
{
    const char *paths[] = {sandbox_path("each/a.npy"), sandbox_path("each/b.npy")};
    assert_ok(tn_save(paths[0], filled(1, 7)));
    const tn_tensor *tensors[] = {filled(1, 8),
                                  tn_zeros(TN_SHAPE(1), TN_OPTIONS(.dtype = TN_BF16))};
    assert_fails(tn_save_each(paths, tensors, 2), TN_ERR_UNSUPPORTED_DTYPE,
                 "b.npy: a .npy file cannot hold dtype bf16");
    tensors[1] = tn_phantom(TN_SHAPE(1), NULL);
    assert_fails(tn_save_each(paths, tensors, 2), TN_ERR_PHANTOM, "b.npy: ");
    expect_saved(paths[0], 7);
    assert_int_equal(count_files("each"), 1);

    tensors[1] = filled(1, 9);
    assert_ok(tn_save_each(paths, tensors, 2));
    expect_saved(paths[0], 8);
    expect_saved(paths[1], 9);
    assert_int_equal(count_files("each"), 2);
}

TEST(a_link_and_a_mode_survive)
{
    const char *target = sandbox_path("real/a.npy");
    const char *link = sandbox_path("links/a.npy");
    struct stat facts;
    umask(027);
    assert_ok(tn_save(target, filled(1, 7)));
    require(stat(target, &facts) == 0);
    assert_int_equal(facts.st_mode & 0777, 0640);
    require(chmod(target, 0604) == 0 && symlink("../real/a.npy", link) == 0);
    assert_ok(tn_save(link, filled(1, 8)));
    expect_saved(target, 8);
    require(stat(target, &facts) == 0);
    assert_int_equal(facts.st_mode & 0777, 0604);
}

TEST(a_folder_and_a_pipe_without_a_reader_are_refused)
{
    require(mkfifo(sandbox_path("pipe.npy"), 0600) == 0);
    sandbox_path("folder.npy/");
    assert_fails(tn_save(sandbox_path("pipe.npy"), filled(1, 1)), TN_ERR_IO, "got a pipe");
    assert_fails(tn_save(sandbox_path("folder.npy"), filled(1, 1)), TN_ERR_IO, "got a directory");
    assert_fails(tn_save(sandbox_path("a.bin"), filled(1, 1)), TN_ERR_INVALID_ARGUMENT, ".npy or");
}

TEST(names_and_metadata_that_no_file_can_hold_are_refused)
{
    const char *path = sandbox_path("names/a");
    tn_tensor *x = filled(1, 1);
    tn_tensor *y = tn_zeros(TN_SHAPE(1), NULL);
    const struct {
        tn_named_tensor tensors[2];
        tn_metadata metadata[2];
        const char *message;
    } cases[] = {
        {{{"a", x}, {"a", y}}, {{"j", ""}, {"k", ""}}, "duplicate name 'a'"},
        {{{"a", x}, {"\xff", y}}, {{"j", ""}, {"k", ""}}, "expected UTF-8"},
        {{{"a", x}, {NULL, y}}, {{"j", ""}, {"k", ""}}, "number 1 has no name"},
        {{{"a", x}, {"b", NULL}}, {{"j", ""}, {"k", ""}}, "expected a handle"},
        {{{"a", x}, {"__metadata__", y}}, {{"j", ""}, {"k", ""}}, "reserves this name"},
        {{{"a", x}, {"b", y}}, {{"k", ""}, {"k", ""}}, "duplicate name 'k'"},
        {{{"a", x}, {"b", y}}, {{"j", ""}, {"k", "\xc0"}}, "expected UTF-8"},
        {{{"a", x}, {"b", y}}, {{"j", ""}, {"k", NULL}}, "got 'NULL'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(tn_save_safetensors(path, cases[i].tensors, 2, cases[i].metadata, 2),
                     TN_ERR_INVALID_ARGUMENT, cases[i].message);
    }
    assert_int_equal(count_files("names"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_disk_or_a_kill_leaves_the_old_file_whole),
        cmocka_unit_test(no_file_is_replaced_until_all_are_written),
        cmocka_unit_test(a_link_and_a_mode_survive),
        cmocka_unit_test(a_folder_and_a_pipe_without_a_reader_are_refused),
        cmocka_unit_test(names_and_metadata_that_no_file_can_hold_are_refused),
    };
    setenv("TENON_DEVICE", "cpu", 1);
    tn_scope *scope = tn_scope_begin();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tn_scope_end(scope);
    return failures;
}
