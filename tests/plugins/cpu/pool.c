/* The thread pool, on its own. */
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugins/cpu/pool.h"
#include "support/emulator.h"

enum { THREADS = 5, ITEMS = 1000, CALLERS = 256, PATIENCE_MILLISECONDS = 60000 };

static _Atomic int threads_allowed = INT32_MAX;

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
int __wrap_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*function)(void *), void *argument)
{
    return threads_allowed-- > 0 ? __real_pthread_create(thread, attributes, function, argument)
                                 : EAGAIN;
}

static void *do_nothing(void *argument)
{
    return argument;
}

/* ThreadSanitizer starts a thread of its own beside the first other one, with its creator's name.
 */
static void start_foreign_threads(void)
{
    pthread_t first;
    pthread_setname_np(pthread_self(), "foreign");
    require(pthread_create(&first, NULL, do_nothing, NULL) == 0);
    pthread_join(first, NULL);
    pthread_setname_np(pthread_self(), "ours");
}

/* Our threads in this state ('S' is asleep), or with 0 in any. */
static int count_threads(char wanted)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    require(tasks);
    for (struct dirent *task = readdir(tasks); task; task = readdir(tasks)) {
        char path[300];
        char found = 0;
        snprintf(path, sizeof path, "/proc/self/task/%s/stat", task->d_name);
        FILE *file = task->d_name[0] == '.' ? NULL : fopen(path, "r");
        if (file) {
            count += fscanf(file, "%*s (ours) %c", &found) == 1 && (!wanted || found == wanted);
            fclose(file);
        }
    }
    closedir(tasks);
    return count;
}

static bool threads_settle_at(int count, char wanted)
{
    for (int i = 0; i < PATIENCE_MILLISECONDS && count_threads(wanted) != count; i++) {
        usleep(1000);
    }
    return count_threads(wanted) == count;
}

typedef struct tally {
    int64_t grain;
    int32_t width;
    _Atomic int visits[ITEMS], busy[THREADS], faults;
} tally;

static void visit(void *context, int64_t begin, int64_t end, int32_t worker)
{
    tally *seen = context;
    seen->faults += begin % seen->grain != 0 || begin >= end || worker >= seen->width;
    seen->faults += seen->busy[worker]++ != 0;
    for (int64_t i = begin; i < end; i++) {
        seen->visits[i]++;
    }
    seen->busy[worker]--;
}

static bool visits_each_once(cpu_pool *pool, int64_t count, int64_t grain)
{
    tally seen = {.grain = grain > 0 ? grain : 1, .width = cpu_pool_width(pool, count, grain)};
    cpu_parallel_for(pool, count, grain, visit, &seen);
    for (int64_t i = 0; i < ITEMS; i++) {
        seen.faults += seen.visits[i] != (i < count);
    }
    return seen.faults == 0;
}

/* Each item waits for all the others, so the loop ends only if every thread takes one. */
static void meet(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    _Atomic int *arrived = context;
    for (*arrived += end - begin == 1; *arrived < THREADS;) {
        usleep(100);
    }
}

static void meet_every_thread(cpu_pool *pool)
{
    _Atomic int arrived = 0;
    alarm(PATIENCE_MILLISECONDS / 1000);
    cpu_parallel_for(pool, THREADS, 1, meet, &arrived);
    alarm(0);
}

static int make_pool(void **state)
{
    threads_allowed = INT32_MAX;
    *state = cpu_pool_create(THREADS);
    return *state ? 0 : -1;
}

static int destroy_pool(void **state)
{
    cpu_pool_destroy(*state);
    return threads_settle_at(1, 0) ? 0 : -1;
}

TEST(every_item_runs_once)
{
    for (int64_t count = 0; count <= ITEMS; count += 1 + count / 16) {
        for (int64_t grain = 0; grain < 400; grain = 2 * grain + 1) {
            require(visits_each_once(*state, count, grain));
        }
    }
}

TEST(threads_start_only_when_a_loop_can_use_them)
{
    require(visits_each_once(*state, 19, 10));
    assert_int_equal(count_threads(0), 1);
    require(visits_each_once(*state, 20, 10));
    assert_int_equal(count_threads(0), 2);
    require(visits_each_once(*state, ITEMS, 1));
    assert_int_equal(count_threads(0), THREADS);
}

TEST(a_brief_loop_wakes_a_thread_only_if_it_follows_another)
{
    tally seen = {.grain = 1, .width = THREADS};
    cpu_parallel_for_brief(*state, true, ITEMS, 1, visit, &seen);
    assert_int_equal(count_threads(0), 1);
    for (int i = 1; i < 1000; i++) {
        cpu_parallel_for_brief(*state, true, ITEMS, 1, visit, &seen);
    }
    assert_int_equal(count_threads(0), THREADS);
    assert_int_equal(seen.visits[ITEMS - 1], 1000);
    assert_int_equal(seen.faults, 0);
}

TEST(idle_threads_sleep_and_all_wake_again)
{
    for (int round = 0; round < 3; round++) {
        meet_every_thread(*state);
        require(threads_settle_at(THREADS - 1, 'S'));
    }
}

TEST(a_refused_thread_costs_only_speed)
{
    for (int allowed = 0; allowed < THREADS; allowed++) {
        threads_allowed = allowed > 0;
        require(visits_each_once(*state, ITEMS, 1));
        assert_int_equal(count_threads(0), allowed + 1);
    }
}

typedef struct crowd {
    cpu_pool *pool;
    pthread_barrier_t start;
    _Atomic int faults;
    _Atomic bool stop;
} crowd;

static void nest(void *context, int64_t begin, int64_t end, int32_t worker)
{
    crowd *shared = context;
    shared->faults += !visits_each_once(shared->pool, end - begin + worker, 1);
}

TEST(a_task_may_run_a_loop)
{
    crowd shared = {.pool = *state};
    cpu_parallel_for(shared.pool, 500, 1, nest, &shared);
    assert_int_equal(shared.faults, 0);
}

static void *call_with_the_others(void *context)
{
    crowd *shared = context;
    pthread_barrier_wait(&shared->start);
    for (int i = 0; i < 20; i++) {
        shared->faults += !visits_each_once(shared->pool, ITEMS, 3);
    }
    return NULL;
}

TEST(many_threads_may_call_at_once)
{
    crowd shared = {.pool = *state};
    pthread_t callers[CALLERS];
    pthread_barrier_init(&shared.start, NULL, CALLERS);
    for (int i = 0; i < CALLERS; i++) {
        require(pthread_create(&callers[i], NULL, call_with_the_others, &shared) == 0);
    }
    for (int i = 0; i < CALLERS; i++) {
        pthread_join(callers[i], NULL);
    }
    pthread_barrier_destroy(&shared.start);
    assert_int_equal(shared.faults, 0);
}

#ifndef __SANITIZE_THREAD__ /* which cannot follow a thread that a forked child starts */
static void *keep_calling(void *context)
{
    crowd *shared = context;
    while (!shared->stop) {
        shared->faults += !visits_each_once(shared->pool, ITEMS, 1);
    }
    return NULL;
}

/* The forks land in the middle of another thread's loops. */
TEST(a_forked_child_has_threads_of_its_own)
{
    skip_if_emulated("qemu 7 can abort when the child of a process with threads starts one");
    crowd shared = {.pool = *state};
    pthread_t caller;
    meet_every_thread(shared.pool);
    require(threads_settle_at(THREADS - 1, 'S'));
    require(pthread_create(&caller, NULL, keep_calling, &shared) == 0);
    for (int round = 0; round < 20; round++) {
        usleep(2000);
        const pid_t child = fork();
        if (child == 0) {
            bool right = true;
            if (round % 4 != 0) {
                meet_every_thread(shared.pool);
                right = visits_each_once(shared.pool, ITEMS, 1);
            }
            cpu_pool_destroy(shared.pool);
            _exit(right ? 0 : 1);
        }
        int status = -1;
        shared.faults += waitpid(child, &status, 0) != child || status != 0;
    }
    shared.stop = true;
    pthread_join(caller, NULL);
    assert_int_equal(shared.faults, 0);
}
#endif

TEST(a_signal_that_the_program_blocks_reaches_no_worker)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    meet_every_thread(*state);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    kill(getpid(), SIGUSR1);
    meet_every_thread(*state);
    assert_int_equal(sigtimedwait(&signals, NULL, &(struct timespec){0}), SIGUSR1);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

#define POOL_TEST(name) cmocka_unit_test_setup_teardown(name, make_pool, destroy_pool)

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOL_TEST(every_item_runs_once),
        POOL_TEST(threads_start_only_when_a_loop_can_use_them),
        POOL_TEST(a_brief_loop_wakes_a_thread_only_if_it_follows_another),
        POOL_TEST(idle_threads_sleep_and_all_wake_again),
        POOL_TEST(a_refused_thread_costs_only_speed),
        POOL_TEST(a_task_may_run_a_loop),
        POOL_TEST(many_threads_may_call_at_once),
#ifndef __SANITIZE_THREAD__
        POOL_TEST(a_forked_child_has_threads_of_its_own),
#endif
        POOL_TEST(a_signal_that_the_program_blocks_reaches_no_worker),
    };
    start_foreign_threads();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
