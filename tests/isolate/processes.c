/* The helper beside a program that has its own ways with signals, children and descriptors. */
#include "isolate/fixture.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs `work` in a child, which is given a pipe. Gives the child, and what it wrote there. */
static pid_t in_child(void (*work)(int pipe), pid_t *helper)
{
    int ends[2];
    require(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        close(ends[0]);
        work(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    require(read(ends[0], helper, sizeof *helper) == sizeof *helper);
    close(ends[0]);
    return child;
}

static void tell_helper(int pipe)
{
    pid_t helper = helper_of(device);
    require(write(pipe, &helper, sizeof helper) == sizeof helper);
}

static int status_of(pid_t child)
{
    int status = -1;
    require(waitpid(child, &status, 0) == child);
    return status;
}

TEST(the_plugin_is_never_loaded_here_and_the_helper_inherits_nothing)
{
    int inheritable = fcntl(STDERR_FILENO, F_DUPFD, 40);
    start("", " ");
    require(first_of(tn_neg(four_on(device))) == -1);
    require(!dlopen(BUILD_DIR "/tests/libtenon-unruly.so", RTLD_NOW | RTLD_NOLOAD));
    assert_int_equal(count_descriptors(helper_of(device)), 4);
    close(inheritable);
    finish(NULL);
    require(is_childless());
    assert_string_equal(logged(), "");
}

TEST(no_handler_and_no_mask_changes)
{
    struct sigaction before[NSIG] = {0};
    sigset_t masks[2];
    for (int number = 1; number < NSIG; number++) {
        sigaction(number, NULL, &before[number]);
    }
    pthread_sigmask(SIG_SETMASK, NULL, &masks[0]);
    start("", "fault = crash\nat = neg");
    require(!tn_neg(four_on(device)));
    pthread_sigmask(SIG_SETMASK, NULL, &masks[1]);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now = {0};
        sigaction(number, NULL, &now);
        require(now.sa_handler == before[number].sa_handler);
        assert_int_equal(sigismember(&masks[0], number), sigismember(&masks[1], number));
    }
}

static void reap_all(int number)
{
    (void)number;
    while (waitpid(-1, NULL, WNOHANG) > 0) {
    }
}

TEST(the_ending_is_known_to_a_program_that_takes_the_status_away)
{
    void (*const handlers[])(int) = {SIG_IGN, reap_all};
    const char *const faults[][2] = {{"crash", "SIGSEGV"}, {"exit", "exited with code 7"}};
    for (size_t i = 0; i < 4; i++) {
        signal(SIGCHLD, handlers[i / 2]);
        start("", "fault = %s\nat = neg", faults[i % 2][0]);
        assert_refused(tn_neg(four_on(device)), TN_ERR_DEVICE_LOST, faults[i % 2][1]);
        start("", " ");
        finish(NULL);
        assert_string_equal(logged(), "");
    }
    signal(SIGCHLD, SIG_DFL);
    require(is_childless());
}

static void work_without_streams(int pipe)
{
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    start("", "fault = print\nat = neg");
    require(write(STDOUT_FILENO, "?", 1) < 0 && write(STDIN_FILENO, "?", 1) < 0);
    require(first_of(tn_neg(four_on(device))) == -1);
    tell_helper(pipe);
    finish(NULL);
}

TEST(the_standard_streams_may_be_closed)
{
    assert_int_equal(status_of(in_child(work_without_streams, &(pid_t){0})), 0);
}

static void *open_device(void *unused)
{
    device = tn_runtime_device(runtime, "second");
    return unused;
}

TEST(the_helper_outlives_the_thread_that_started_it)
{
    runtime = sandbox_runtime("[tenon]\nisolate = second\n[backend.second]\nlibrary = " BUILD_DIR
                              "/tests/libtenon-unruly.so\n");
    pthread_t thread;
    require(pthread_create(&thread, NULL, open_device, NULL) == 0);
    require(pthread_join(thread, NULL) == 0 && device);
    require(!ends_within(helper_of(device), 0.3));
    assert_ok(tn_device_sync(device));
    tn_runtime_release(runtime);
    runtime = NULL;
}

static void use_after_fork(int pipe)
{
    assert_fails(tn_device_sync(device), TN_ERR_DEVICE_LOST, "when this process forked");
    start("", " ");
    require(first_of(tn_neg(four_on(device))) == -1);
    tell_helper(pipe);
    finish(NULL);
}

TEST(a_child_of_fork_leaves_the_helper_alone_and_may_start_its_own)
{
    start("", " ");
    tn_tensor *x = four_on(device);
    pid_t other = 0;
    assert_int_equal(status_of(in_child(use_after_fork, &other)), 0);
    require(other != helper_of(device) && first_of(tn_neg(x)) == -1);
}

static const char *fault;

/* Its own child holds on to all that a fork passes on. */
static void get_stuck(int pipe)
{
    start("", "fault = %s\nat = neg", fault);
    if (_Fork() == 0) {
        sleep(2);
        _exit(0);
    }
    tell_helper(pipe);
    tn_release(tn_neg(four_on(device)));
}

TEST(the_helper_ends_with_a_parent_that_is_killed)
{
    const char *const faults[] = {"hang", "stop"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        fault = faults[i];
        pid_t helper = 0;
        pid_t parent = in_child(get_stuck, &helper);
        require(!ends_within(helper, 0.1));
        kill(parent, SIGKILL);
        require(WIFSIGNALED(status_of(parent)) && ends_within(helper, 1));
    }
}

static void exit_with_work_left(int pipe)
{
    start("", "fault = %s\nat = neg\nafter = 1", fault);
    tn_tensor *x = four_on(device);
    tn_release(tn_neg(x));
    tn_release(tn_neg(x));
    tell_helper(pipe);
    exit(0);
}

/* As a subreaper, this process would be left with any helper that its parent had not reaped. */
TEST(a_program_that_exits_reaps_its_helper)
{
    const char *const faults[] = {"dawdle", "hang"};
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        fault = faults[i];
        assert_int_equal(status_of(in_child(exit_with_work_left, &(pid_t){0})), 0);
        require(is_childless());
    }
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

static void ignore(int number)
{
    (void)number;
}

static void interrupt_own_group(int pipe)
{
    require(setpgid(0, 0) == 0);
    signal(SIGINT, ignore);
    start("", " ");
    kill(0, SIGINT);
    require(!ends_within(helper_of(device), 0.1) && first_of(tn_neg(four_on(device))) == -1);
    tell_helper(pipe);
    finish(NULL);
}

TEST(a_program_that_survives_ctrl_c_keeps_its_devices)
{
    assert_int_equal(status_of(in_child(interrupt_own_group, &(pid_t){0})), 0);
}

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    const struct CMUnitTest tests[] = {
        ISOLATED_TEST(the_plugin_is_never_loaded_here_and_the_helper_inherits_nothing),
        ISOLATED_TEST(no_handler_and_no_mask_changes),
        ISOLATED_TEST(the_ending_is_known_to_a_program_that_takes_the_status_away),
        ISOLATED_TEST(the_standard_streams_may_be_closed),
        ISOLATED_TEST(the_helper_outlives_the_thread_that_started_it),
        ISOLATED_TEST(a_child_of_fork_leaves_the_helper_alone_and_may_start_its_own),
        ISOLATED_TEST(the_helper_ends_with_a_parent_that_is_killed),
        ISOLATED_TEST(a_program_that_exits_reaps_its_helper),
        ISOLATED_TEST(a_program_that_survives_ctrl_c_keeps_its_devices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
