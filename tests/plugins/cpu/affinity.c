/* The pool uses the process's CPUs, whichever thread opens the device or starts the pool. Each case
 * changes the whole process, so it runs in a child. */
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cpu_device.h"
#include "support/settings.h"

static cpu_set_t all;
static char default_model[128]; /* with the number of threads that an unpinned process gets */
static tn_device *device;

static void pin(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
}

/* How many threads may run on all of the CPUs. */
static int unpinned_threads(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    require(tasks);
    for (const struct dirent *entry; (entry = readdir(tasks));) {
        const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        cpu_set_t its;
        count +=
            thread && sched_getaffinity(thread, sizeof its, &its) == 0 && CPU_EQUAL(&its, &all);
    }
    closedir(tasks);
    return count;
}

static void start_the_pool(void)
{
    tn_tensor *ones = tn_ones(TN_SHAPE(1000000), TN_OPTIONS(.device = device));
    require(ones);
    tn_release(ones);
}

static void *open_pinned(void *unused)
{
    pin();
    assert_string_equal(model_of(open_cpu("isa = auto")), default_model);
    device = open_cpu("threads = 3");
    start_the_pool();
    return unused;
}

static void on_a_pinned_thread(void)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, open_pinned, NULL) == 0 &&
            pthread_join(thread, NULL) == 0);
    assert_int_equal(unpinned_threads(), 3);
}

static void pinned_after_opening(void)
{
    device = open_cpu("threads = 3");
    pin();
    start_the_pool();
    assert_int_equal(unpinned_threads(), 2);
}

static pthread_barrier_t main_is_pinned;

static void *open_unpinned(void *unused)
{
    pthread_barrier_wait(&main_is_pinned);
    assert_string_equal(model_of(open_cpu("isa = auto")), default_model);
    return unused;
}

static void opened_beside_a_pinned_main_thread(void)
{
    pthread_t thread;
    require(pthread_barrier_init(&main_is_pinned, NULL, 2) == 0);
    require(pthread_create(&thread, NULL, open_unpinned, NULL) == 0);
    pin();
    pthread_barrier_wait(&main_is_pinned);
    require(pthread_join(thread, NULL) == 0);
}

static void load_openmp(void)
{
    setenv("OMP_PROC_BIND", "true", 1);
    require(dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL));
    assert_int_equal(unpinned_threads(), 0);
}

static void pinned_by_openmp(void)
{
    load_openmp();
    assert_string_equal(model_of(open_cpu("isa = auto")), default_model);
    device = open_cpu("threads = 3");
    start_the_pool();
    assert_int_equal(unpinned_threads(), 2);
    assert_string_equal(logged(), "");
}

static void pinned_as_a_whole(void)
{
    pin();
    load_openmp();
    open_cpu("threads = 1");
    assert_string_equal(logged(), "");
    assert_contains(model_of(open_cpu("isa = auto")), " 1 thread)");
    assert_contains(logged(), "pinned to one CPU");
    device = open_cpu("threads = 3");
    start_the_pool();
    assert_int_equal(unpinned_threads(), 0);
}

static void pinned_by_a_launcher(void)
{
    setenv("OMPI_COMM_WORLD_RANK", "1", 1);
    pin();
    assert_contains(model_of(open_cpu("isa = auto")), " 1 thread)");
    assert_string_equal(logged(), "");
}

static void run_in_a_child(void (*function)(void))
{
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        start_log();
        function();
        _exit(0);
    }
    int status = -1;
    require(waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);
}

#ifndef __SANITIZE_THREAD__ /* which cannot follow a thread that a forked child starts */
static void pool_has_every_cpu(void)
{
    start_the_pool();
    assert_int_equal(unpinned_threads(), 2);
    assert_string_equal(logged(), "");
}

static void forked_after_openmp_pinned(void)
{
    load_openmp();
    device = open_cpu("threads = 3");
    start_the_pool();
    run_in_a_child(pool_has_every_cpu);
}

static void forked_after_opening_and_pinning(void)
{
    device = open_cpu("threads = 3");
    pin();
    run_in_a_child(pool_has_every_cpu);
}

static cpu_set_t parents;
static bool unpins_children;

/* LLVM's OpenMP does this in every child, and pins it again when it next runs. */
static void unpin_child(void)
{
    require(!unpins_children || sched_setaffinity(0, sizeof all, &all) == 0);
}

static void pin_as_the_parent_is(void)
{
    require(sched_setaffinity(0, sizeof parents, &parents) == 0);
    pool_has_every_cpu();
}

static void unpinned_for_a_moment_by_the_fork(void)
{
    device = open_cpu("threads = 3");
    pin();
    require(sched_getaffinity(0, sizeof parents, &parents) == 0);
    unpins_children = true;
    run_in_a_child(pin_as_the_parent_is);
}

static void pool_has_one_cpu(void)
{
    start_the_pool();
    assert_int_equal(unpinned_threads(), 0);
}

static void pin_and_fork_again(void)
{
    pin();
    run_in_a_child(pool_has_one_cpu);
    start_log();
    pool_has_one_cpu();
    assert_contains(logged(), "pinned to one CPU");
}

static void pinned_after_forking(void)
{
    device = open_cpu("threads = 3");
    run_in_a_child(pin_and_fork_again);
}
#endif

static void in_a_child(void **state)
{
    if (CPU_COUNT(&all) == 1) {
        skip();
    }
    run_in_a_child((void (*)(void)) * state);
}

#define CASE(function)                                                                             \
    {                                                                                              \
        .name = #function, .test_func = in_a_child, .initial_state = (void *)(function)            \
    }

int main(void)
{
#ifndef __SANITIZE_THREAD__
    require(pthread_atfork(NULL, NULL, unpin_child) == 0); /* it runs before the backend's */
#endif
    require(sched_getaffinity(0, sizeof all, &all) == 0);
    snprintf(default_model, sizeof default_model, "%s", model_of(open_cpu("isa = auto")));
    const struct CMUnitTest tests[] = {
        CASE(on_a_pinned_thread),
        CASE(pinned_after_opening),
        CASE(opened_beside_a_pinned_main_thread),
        CASE(pinned_by_openmp),
        CASE(pinned_as_a_whole),
        CASE(pinned_by_a_launcher),
#ifndef __SANITIZE_THREAD__
        CASE(forked_after_openmp_pinned),
        CASE(forked_after_opening_and_pinning),
        CASE(unpinned_for_a_moment_by_the_fork),
        CASE(pinned_after_forking),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
