/* BLAS products from many threads, across fork, and without memory. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "large_product.h"

static tn_runtime *runtime;
static atomic_int wrong, next_value, under_way;
static atomic_bool stopping;
static pthread_barrier_t start;

/* A number from /proc/self/status. */
static long status_of(const char *field)
{
    char line[256];
    long value = -1;
    FILE *file = fopen("/proc/self/status", "r");
    require(file != NULL);
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, field, strlen(field)) == 0) {
            value = strtol(line + strlen(field), NULL, 10);
        }
    }
    fclose(file);
    return value;
}

/* Runs `body` in a child, which must succeed within a minute. */
static void assert_in_child(bool (*body)(void))
{
    const pid_t child = fork();
    require(child >= 0);
    if (child == 0) {
        alarm(60);
        _exit(body() ? 0 : 1);
    }
    int status = -1;
    require(waitpid(child, &status, 0) == child);
    assert_int_equal(status, 0);
}

static bool fails_cleanly_and_recovers(void)
{
    runtime = open_threads(1);
    tn_device *device = tn_runtime_device(runtime, NULL);
    tn_tensor *a = tn_ones(TN_SHAPE(SIDE, SIDE), TN_OPTIONS(.device = device));
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    setrlimit(RLIMIT_AS, &(struct rlimit){(status_of("VmSize:") + 16384) * 1024, before.rlim_max});
    const bool refused = !tn_matmul(a, a) && tn_last_status() == TN_ERR_OUT_OF_MEMORY &&
                         strstr(tn_last_error(), "BLAS workspace");
    setrlimit(RLIMIT_AS, &before);
    return refused && multiplies_exactly(runtime, 2);
}

/* It runs before this process has a workspace. */
TEST(a_workspace_that_cannot_be_mapped_is_an_error)
{
    assert_in_child(fails_cleanly_and_recovers);
}

TEST(blas_starts_no_thread)
{
    require(setenv("OPENBLAS_NUM_THREADS", "8", 1) == 0);
    runtime = open_threads(1);
    require(multiplies_exactly(runtime, 3));
    assert_int_equal(status_of("Threads:"), 1);
    tn_runtime_release(runtime);
}

static void *multiply_at_once(void *unused)
{
    pthread_barrier_wait(&start);
    wrong += !multiplies_exactly(runtime, next_value++ % 256);
    return unused;
}

TEST(threads_by_the_hundred_multiply_exactly_and_in_silence)
{
    pthread_t threads[256];
    const int log = open(sandbox_path("stderr"), O_CREAT | O_WRONLY, 0600);
    const int saved = dup(STDERR_FILENO);
    require(log >= 0 && saved >= 0 && dup2(log, STDERR_FILENO) >= 0);
    runtime = open_threads(2);
    pthread_barrier_init(&start, NULL, COUNT_OF(threads));
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        require(pthread_create(&threads[i], NULL, multiply_at_once, NULL) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
    }
    dup2(saved, STDERR_FILENO);
    assert_int_equal(wrong, 0);
    assert_int_equal(lseek(log, 0, SEEK_END), 0);
    close(log);
    close(saved);
    tn_runtime_release(runtime);
}

static void *multiply_until_stopped(void *square)
{
    tn_release(tn_matmul(square, square));
    under_way++;
    while (!stopping) {
        tn_release(tn_matmul(square, square));
    }
    return NULL;
}

static bool multiplies_again(void)
{
    return multiplies_exactly(runtime, 5);
}

TEST(parent_and_child_multiply_after_a_fork)
{
    runtime = open_threads(2);
    require(multiplies_exactly(runtime, 4));
    assert_in_child(multiplies_again);
    require(multiplies_exactly(runtime, 6));
    tn_runtime_release(runtime);
}

/* Enough threads to hold every workspace, and long products so that they do. */
TEST(a_child_multiplies_though_other_threads_were_inside_blas)
{
    pthread_t threads[24];
    runtime = open_threads(2);
    require(multiplies_exactly(runtime, 4));
    tn_device *device = tn_runtime_device(runtime, NULL);
    tn_tensor *square = tn_ones(TN_SHAPE(2 * SIDE, 2 * SIDE), TN_OPTIONS(.device = device));
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        require(pthread_create(&threads[i], NULL, multiply_until_stopped, square) == 0);
    }
    /* A thread that is starting may hold a lock of the sanitizer's allocator, which fork leaves
     * locked in the child. */
    while (under_way < (int)COUNT_OF(threads)) {
        usleep(1000);
    }
    for (int i = 0; i < 3; i++) {
        usleep(50000);
        assert_in_child(multiplies_again);
    }
    stopping = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
    }
    tn_release(square);
    tn_runtime_release(runtime);
}

static void *open_multiply_release(void *config)
{
    tn_runtime *own = tn_runtime_open(config);
    wrong += !multiplies_exactly(own, 7);
    tn_runtime_release(own);
    return NULL;
}

/* The workspaces of BLAS outlive a runtime, and a trim returns them at most ten times a second. So
 * this waits its turn and trims, and what it reads does not depend on the speed of the machine. */
static long resident_kib_without_workspaces(void)
{
    tn_runtime *own = open_threads(1);
    tn_device *device = tn_runtime_device(own, NULL);
    tn_release(tn_ones(TN_SHAPE(SIDE), TN_OPTIONS(.device = device)));
    usleep(110000);
    assert_ok(tn_device_trim(device));
    tn_runtime_release(own);
    return status_of("VmRSS:");
}

TEST(runtimes_in_threads_that_end_leave_nothing_behind)
{
    const char *config = sandbox_printf("two.ini", CONFIG, 2);
    long kib = 0;
    for (int round = 0; round < 50; round++) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, open_multiply_release, (void *)config) == 0);
        pthread_join(thread, NULL);
        kib = round == 10 ? resident_kib_without_workspaces() : kib;
    }
    assert_int_equal(wrong, 0);
    /* A thread that was joined may still be counted for a moment. */
    for (int tries = 0; tries < 1000 && status_of("Threads:") > 1; tries++) {
        usleep(1000);
    }
    assert_int_equal(status_of("Threads:"), 1);
#ifndef __SANITIZE_ADDRESS__ /* which keeps freed memory, and finds leaks itself */
    assert_in_range(resident_kib_without_workspaces(), 0, kib + 4096);
#endif
}

/* With an argument it does one product, for an emulator. */
int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1) {
        return multiplies_exactly(open_threads(2), 3) ? 0 : 1;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_workspace_that_cannot_be_mapped_is_an_error),
        cmocka_unit_test(blas_starts_no_thread),
        cmocka_unit_test(threads_by_the_hundred_multiply_exactly_and_in_silence),
        cmocka_unit_test(parent_and_child_multiply_after_a_fork),
        cmocka_unit_test(a_child_multiplies_though_other_threads_were_inside_blas),
        cmocka_unit_test(runtimes_in_threads_that_end_leave_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
