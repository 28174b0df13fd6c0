/* A fork while another thread holds the library's locks. The log's callback runs under the lock of
 * whatever is logging and under the log's own, so it can keep a thread there. */
#include "core/remote/fixture.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    const char *message; /* at which the thread stops */
    bool until_forked;   /* or else for a moment */
    void (*call)(void);
    sem_t stopped, forked;
} plan;

static tn_runtime *loading;

static void stop_at_message(void *context, tn_log_level level, const char *message)
{
    (void)context, (void)level;
    if (plan.message && strstr(message, plan.message)) {
        plan.message = NULL;
        sem_post(&plan.stopped);
        plan.until_forked ? sem_wait(&plan.forked) : usleep(100000);
    }
}

/* It outlasts the fork, since a thread that ends may hold a lock of the sanitizer's allocator. */
static void *call_and_wait(void *unused)
{
    plan.call();
    sem_wait(&plan.forked);
    return unused;
}

static bool succeeds_in_child(bool (*work)(void))
{
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(work() ? 0 : 1);
    }
    return waitpid(child, &status, 0) == child && status == 0;
}

static void fork_during(void (*call)(void), const char *message, bool until_forked,
                        bool (*in_child)(void))
{
    pthread_t thread;
    plan.call = call;
    plan.message = message;
    plan.until_forked = until_forked;
    require(sem_init(&plan.stopped, 0, 0) == 0 && sem_init(&plan.forked, 0, 0) == 0);
    tn_set_log_callback(stop_at_message, NULL);
    require(pthread_create(&thread, NULL, call_and_wait, NULL) == 0);
    sem_wait(&plan.stopped);
    bool succeeded = succeeds_in_child(in_child);
    sem_post(&plan.forked);
    sem_post(&plan.forked);
    pthread_join(thread, NULL);
    require(succeeded);
}

static void open_the_default_runtime(void)
{
    tn_runtime_default();
}

static bool compute_by_default(void)
{
    return tn_neg(tn_ones(TN_SHAPE(3), NULL)) != NULL;
}

TEST(a_child_can_use_the_default_runtime_that_another_thread_was_opening)
{
    require(setenv("TENON_LOG", "debug", 1) == 0);
    fork_during(open_the_default_runtime, "the config file is", false, compute_by_default);
}

static void load_the_backend(void)
{
    tn_runtime_backend(loading, "remote");
}

static bool use_the_backend(void)
{
    return tn_ones(TN_SHAPE(3), ON(tn_runtime_device(loading, "remote"), TN_F32)) != NULL;
}

TEST(a_child_can_use_a_backend_that_another_thread_was_loading)
{
    loading = sandbox_runtime("[tenon]\nlog = debug\n" REMOTE_SECTION);
    fork_during(load_the_backend, "remote is loaded", false, use_the_backend);
    tn_runtime_release(loading);
}

static bool lose_only_that_backend(void)
{
    return !use_the_backend() && strstr(tn_last_error(), "still loading it when this process") &&
           tn_runtime_device(loading, "cpu");
}

TEST(fork_goes_on_without_a_thread_that_is_stuck_in_loading)
{
    loading = sandbox_runtime("[tenon]\nlog = debug\n" REMOTE_SECTION);
    fork_during(load_the_backend, "remote is loaded", true, lose_only_that_backend);
    require(tn_runtime_device(loading, "remote"));
    tn_runtime_release(loading);
}

static bool do_nothing(void)
{
    return true;
}

static void fork_in_callback(void *forks, tn_log_level level, const char *message)
{
    (void)level, (void)message;
    *(int *)forks += succeeds_in_child(do_nothing);
}

TEST(a_thread_that_holds_locks_can_fork_itself)
{
    int forks = 0;
    loading = sandbox_runtime("[tenon]\nlog = debug\n" REMOTE_SECTION);
    tn_set_log_callback(fork_in_callback, &forks);
    load_the_backend();
    tn_set_log_callback(NULL, NULL);
    assert_int_equal(forks, 1);
    tn_runtime_release(loading);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_can_use_the_default_runtime_that_another_thread_was_opening),
        cmocka_unit_test(a_child_can_use_a_backend_that_another_thread_was_loading),
        cmocka_unit_test(fork_goes_on_without_a_thread_that_is_stuck_in_loading),
        cmocka_unit_test(a_thread_that_holds_locks_can_fork_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
