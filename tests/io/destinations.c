/* A save changes a destination's bytes and nothing else, on any file system. */
#include "support/emulator.h"
#include "support/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <tenon/io.h>
#include <unistd.h>

enum { NOBODY = 65534, COUNT = 100000, ATOMIC = 0, IN_PLACE = 100, WRONG_VALUE = 101 };

static int warnings;

static void count_warning(void *context, tn_log_level level, const char *message)
{
    (void)context;
    warnings += level == TN_LOG_WARN && strstr(message, "not atomic");
}

static tn_tensor *filled(int value)
{
    static unsigned char bytes[COUNT];
    memset(bytes, value, sizeof bytes);
    return tn_from_bytes(bytes, COUNT, TN_SHAPE(COUNT), TN_OPTIONS(.dtype = TN_U8));
}

static int last_of(const tn_tensor *tensor)
{
    tn_scalar got = {.integer = -1};
    return tn_to_scalar(tn_slice(tensor, 0, -1, INT64_MAX, 1), &got) ? -1 : (int)got.integer;
}

/* ATOMIC, IN_PLACE or the status of a failure. */
static int save(const char *path, const tn_tensor *tensor)
{
    warnings = 0;
    tn_status status = tn_save(path, tensor);
    return status != TN_OK ? (int)status : (warnings ? IN_PLACE : ATOMIC);
}

static struct stat facts_of(const char *path)
{
    struct stat facts;
    require(lstat(path, &facts) == 0);
    return facts;
}

/* Each test works in a new folder, which is its working directory. */
static void enter(const char *folder)
{
    require(chdir(sandbox_path(folder)) == 0 && chmod(".", 0777) == 0);
}

static int wait_for(pid_t child)
{
    int status = 0;
    require(waitpid(child, &status, 0) == child && WIFEXITED(status));
    glob_t drafts;
    assert_int_equal(glob(".tenon-*", 0, NULL, &drafts), GLOB_NOMATCH);
    return WEXITSTATUS(status);
}

TEST(links_stay_links_even_if_they_dangle)
{
    sandbox_path("links/far/");
    enter("links/");
    require(symlink("far/b.npy", "a.npy") == 0 && symlink("../c.npy", "far/b.npy") == 0);
    for (int value = 1; value <= 2; value++) {
        assert_int_equal(save("a.npy", filled(value)), ATOMIC);
        assert_true(S_ISLNK(facts_of("a.npy").st_mode) && S_ISLNK(facts_of("far/b.npy").st_mode));
        assert_int_equal(last_of(tn_load("c.npy", NULL)), value);
    }
    require(symlink("loop.npy", "loop.npy") == 0 && symlink("absent/x", "lost.npy") == 0);
    assert_fails(tn_save("loop.npy", filled(1)), TN_ERR_IO, "symbolic links");
    assert_fails(tn_save("lost.npy", filled(1)), TN_ERR_IO, "No such file");
    assert_true(S_ISLNK(facts_of("loop.npy").st_mode) && S_ISLNK(facts_of("lost.npy").st_mode));
}

TEST(every_hard_link_gets_the_new_bytes_and_tensors_keep_the_old)
{
    enter("hard/");
    assert_ok(tn_save("a.safetensors", filled(1)));
    require(link("a.safetensors", "b.safetensors") == 0);
    tn_file *file = tn_file_open("b.safetensors");
    tn_tensor *mapped = tn_file_tensor(file, "out", NULL);
    assert_false(tn_tensor_is_writable(mapped));
    assert_int_equal(save("a.safetensors", tn_slice(mapped, 0, 0, 3, 1)), IN_PLACE);
    assert_int_equal(tn_tensor_count(tn_load("b.safetensors", NULL)), 3);
    assert_int_equal(save("a.safetensors", filled(2)), IN_PLACE);
    assert_int_equal(last_of(tn_load("b.safetensors", NULL)), 2);
    assert_int_equal(last_of(mapped), 1);
    assert_int_equal(last_of(tn_file_copy(file, "out", NULL)), 1);
    tn_file_close(file);
    assert_fails(tn_save_each((const char *[]){"a.safetensors", "b.safetensors"},
                              (const tn_tensor *[]){mapped, mapped}, 2),
                 TN_ERR_INVALID_ARGUMENT, "a file of its own");
    assert_int_equal(last_of(tn_load("a.safetensors", NULL)), 2);
}

TEST(the_owner_the_mode_and_the_attributes_stay)
{
    /* Version 2, then a tag, permissions and an id each for the owner, a user, the group, the mask
     * and the others. */
    static const uint32_t list[] = {2,   0x60001, ~0U, 0x40002, 1234, 0x40004,
                                    ~0U, 0x40010, ~0U, 0x00020, ~0U};
    static const char access_list[] = "system.posix_acl_access";
    enter("attributes/");
    assert_ok(tn_save("a.npy", filled(1)));
    assert_ok(tn_save("bare.npy", filled(1)));
    require(geteuid() != 0 || chown("a.npy", NOBODY, NOBODY) == 0);
    bool has_xattrs = setxattr("a.npy", "user.origin", "lab", 3, 0) == 0;
    bool has_lists = setxattr("a.npy", access_list, list, sizeof list, 0) == 0 &&
                     setxattr(".", "system.posix_acl_default", list, sizeof list, 0) == 0;
    require(chmod("a.npy", 03640) == 0);
    struct stat before = facts_of("a.npy");
    assert_int_equal(save("a.npy", filled(2)), ATOMIC);
    assert_int_equal(save("bare.npy", filled(2)), ATOMIC);
    struct stat after = facts_of("a.npy");
    assert_true(after.st_uid == before.st_uid && after.st_gid == before.st_gid);
    assert_int_equal(after.st_mode, before.st_mode);
    assert_int_equal(getxattr("a.npy", "user.origin", NULL, 0), has_xattrs ? 3 : -1);
    assert_int_equal(getxattr("a.npy", access_list, NULL, 0), has_lists ? (int)sizeof list : -1);
    assert_int_equal(getxattr("bare.npy", access_list, NULL, 0), -1);
}

static int save_without_privilege(const char *path, int value)
{
    tn_tensor *tensor = filled(value);
    pid_t child = fork();
    if (child == 0) {
        _exit(geteuid() == 0 && (setgid(NOBODY) || setuid(NOBODY)) ? WRONG_VALUE
                                                                   : save(path, tensor));
    }
    return wait_for(child);
}

TEST(the_files_own_permissions_decide)
{
    enter("permissions/");
    assert_ok(tn_save("a.npy", filled(1)));
    require(chmod("a.npy", 0444) == 0);
    assert_int_equal(save_without_privilege("a.npy", 2), TN_ERR_IO);
    assert_int_equal(last_of(tn_load("a.npy", NULL)), 1);

    require(chmod("a.npy", 0666) == 0);
    assert_int_equal(save_without_privilege("a.npy", 3), geteuid() == 0 ? IN_PLACE : ATOMIC);
    assert_int_equal(facts_of("a.npy").st_uid, geteuid());

    require(chmod(".", 0555) == 0);
    int old_file = save_without_privilege("a.npy", 4);
    int new_file = save_without_privilege("new.npy", 4);
    require(chmod(".", 0755) == 0);
    assert_int_equal(old_file, IN_PLACE);
    assert_int_equal(new_file, TN_ERR_IO);
    assert_int_equal(last_of(tn_load("a.npy", NULL)), 4);
}

/* Copies at most `limit` bytes from the pipe into a file. */
static pid_t start_reader(size_t limit)
{
    pid_t child = fork();
    if (child == 0) {
        static char bytes[2 * COUNT];
        alarm(60); /* so that it does not outlive a failed test for long */
        FILE *pipe = fopen("pipe.npy", "rb");
        FILE *copy = fopen("copy.npy", "wb");
        _exit(!pipe || !copy || !fwrite(bytes, fread(bytes, 1, limit, pipe), 1, copy) ||
              fclose(copy));
    }
    return child;
}

TEST(a_pipe_gets_the_bytes_and_stays_a_pipe)
{
    enter("pipes/");
    require(mkfifo("pipe.npy", 0600) == 0);
    pid_t reader = start_reader(2 * (size_t)COUNT);
    assert_ok(tn_save("pipe.npy", filled(5)));
    assert_int_equal(wait_for(reader), 0);
    assert_int_equal(last_of(tn_load("copy.npy", NULL)), 5);

    reader = start_reader(1);
    assert_fails(tn_save("pipe.npy", tn_broadcast_to(filled(5), TN_SHAPE(20, COUNT))), TN_ERR_IO,
                 "Broken pipe");
    assert_int_equal(wait_for(reader), 0);
    assert_true(S_ISFIFO(facts_of("pipe.npy").st_mode));
}

TEST(a_path_for_a_descriptor_writes_to_that_descriptor)
{
    enter("descriptors/");
    int held = open("a", O_RDWR | O_CREAT, 0600);
    char path[40];
    snprintf(path, sizeof path, "/proc/self/fd/%d", held);
    assert_ok(tn_save_safetensors(path, &(tn_named_tensor){"x", filled(6)}, 1, NULL, 0));
    assert_true(lseek(held, 0, SEEK_END) > COUNT);
    close(held);
}

TEST(the_longest_name_and_the_longest_path_work)
{
    enter("long/");
    char path[PATH_MAX] = "";
    memset(path, 'n', NAME_MAX - 4);
    memcpy(path + NAME_MAX - 4, ".npy", 5);
    assert_int_equal(save(path, filled(7)), ATOMIC);
    for (int i = 0; i < PATH_MAX - 6; i++) {
        path[i] = i % 2 ? '/' : '.';
    }
    memcpy(path + PATH_MAX - 6, "a.npy", 6);
    assert_ok(tn_save(path, filled(8)));
    assert_int_equal(last_of(tn_load("a.npy", NULL)), 8);
}

/* Makes a system call of this process fail, if `argument` has `value` in the bits of `mask`. */
static void refuse_if(unsigned call, int error, unsigned argument, unsigned mask, unsigned value)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8UL * argument),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (unsigned)error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(steps), steps})) {
        _exit(WRONG_VALUE);
    }
}

enum { RENAME = 1, LINK = 2, TMPFILE = 4, FSYNC = 8, MMAP = 16, XATTRS = 32, CHMOD = 64 };

static void refuse_calls(int calls, int error)
{
    const struct {
        int call;
        unsigned number, argument, mask, value;
    } rules[] = {
#ifdef SYS_rename
        {.call = RENAME, SYS_rename},
#endif
        {.call = RENAME, SYS_renameat},  {.call = RENAME, SYS_renameat2},
        {.call = LINK, SYS_linkat},      {TMPFILE, SYS_openat, 2, O_TMPFILE, O_TMPFILE},
        {.call = FSYNC, SYS_fsync},      {MMAP, SYS_mmap, 3, MAP_ANONYMOUS, 0},
        {.call = XATTRS, SYS_listxattr}, {.call = XATTRS, SYS_flistxattr},
        {.call = CHMOD, SYS_fchmod},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (calls & rules[i].call) {
            refuse_if(rules[i].number, error, rules[i].argument, rules[i].mask, rules[i].value);
        }
    }
}

/* Saves over a file that a tensor uses, and checks that tensor afterwards. */
static int save_over_a_used_file(void)
{
    tn_file *file = tn_file_open("a.safetensors");
    tn_tensor *old = tn_file_tensor(file, "out", NULL);
    tn_file_close(file);
    int outcome = save("a.safetensors", filled(2));
    return last_of(old) == 1 ? outcome : WRONG_VALUE;
}

TEST(a_call_that_is_lacking_is_done_without_and_one_that_breaks_is_an_error)
{
    skip_if_emulated("qemu refuses seccomp filters");
    static const struct {
        int calls, error, outcome;
    } cases[] = {
        {TMPFILE, EOPNOTSUPP, ATOMIC}, {LINK, EPERM, ATOMIC},
        {FSYNC, EINVAL, ATOMIC},       {MMAP, ENODEV, ATOMIC},
        {XATTRS, ENOTSUP, ATOMIC},     {CHMOD, EPERM, IN_PLACE},
        {RENAME, EBUSY, IN_PLACE},     {RENAME, EXDEV, IN_PLACE},
        {~0, ENOSYS, IN_PLACE},        {RENAME | LINK | TMPFILE, ENOSYS, IN_PLACE},
        {FSYNC, EIO, TN_ERR_IO},       {RENAME, EIO, TN_ERR_IO},
        {LINK, ENOSPC, TN_ERR_IO},
    };
    enter("calls/");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(tn_save("a.safetensors", filled(1)));
        require(chmod("a.safetensors", 0644) == 0);
        pid_t child = fork();
        if (child == 0) {
            refuse_calls(cases[i].calls, cases[i].error);
            _exit(save_over_a_used_file());
        }
        assert_int_equal(wait_for(child), cases[i].outcome);
        assert_int_equal(last_of(tn_load("a.safetensors", NULL)),
                         cases[i].outcome == TN_ERR_IO ? 1 : 2);
        assert_int_equal(facts_of("a.safetensors").st_mode & 0777, 0644);
    }
}

TEST(a_full_disk_is_found_before_a_file_is_overwritten)
{
    skip_if_emulated("qemu refuses seccomp filters");
    enter("full/");
    assert_ok(tn_save("a.npy", tn_slice(filled(1), 0, 0, 1, 1)));
    require(link("a.npy", "b.npy") == 0);
    pid_t child = fork();
    if (child == 0) {
        refuse_if(SYS_fallocate, ENOSPC, 0, 0, 0);
        _exit(save("a.npy", filled(2)));
    }
    assert_int_equal(wait_for(child), TN_ERR_IO);
    assert_int_equal(last_of(tn_load("a.npy", NULL)), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_stay_links_even_if_they_dangle),
        cmocka_unit_test(every_hard_link_gets_the_new_bytes_and_tensors_keep_the_old),
        cmocka_unit_test(the_owner_the_mode_and_the_attributes_stay),
        cmocka_unit_test(the_files_own_permissions_decide),
        cmocka_unit_test(a_pipe_gets_the_bytes_and_stays_a_pipe),
        cmocka_unit_test(a_path_for_a_descriptor_writes_to_that_descriptor),
        cmocka_unit_test(the_longest_name_and_the_longest_path_work),
        cmocka_unit_test(a_call_that_is_lacking_is_done_without_and_one_that_breaks_is_an_error),
        cmocka_unit_test(a_full_disk_is_found_before_a_file_is_overwritten),
    };
    setenv("TENON_DEVICE", "cpu", 1);
    tn_set_log_callback(count_warning, NULL);
    tn_scope *scope = tn_scope_begin();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    tn_scope_end(scope);
    return failures;
}
