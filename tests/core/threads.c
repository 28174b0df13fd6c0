/* Threads that share a runtime, devices and tensors. ThreadSanitizer runs these too. */
#include "core/remote/fixture.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 8 };

static atomic_int mistakes;
static pthread_barrier_t start_line;

static void *start_together(void *work)
{
    static atomic_int next;
    pthread_barrier_wait(&start_line);
    (*(void (**)(int))work)(next++ % THREADS);
    return NULL;
}

static void race(void (*work)(int number))
{
    pthread_t threads[THREADS];
    mistakes = 0;
    require(pthread_barrier_init(&start_line, NULL, THREADS) == 0);
    for (int i = 0; i < THREADS; i++) {
        require(pthread_create(&threads[i], NULL, start_together, (void *)&work) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    pthread_barrier_destroy(&start_line);
    assert_int_equal(mistakes, 0);
}

static void expect_sum(const tn_tensor *x, double expected)
{
    tn_scalar sum;
    mistakes += tn_to_scalar(tn_sum(x, TN_ALL_AXES, false), &sum) != TN_OK || sum.real != expected;
}

static void use_policy(int number)
{
    for (int i = 0; i < 20000; i++) {
        tn_policy policy = tn_device_policy(cpu);
        mistakes += (policy.float_dtype == TN_F16) != (policy.int_dtype == TN_I16);
        if (number < 2) {
            mistakes += tn_set_default_dtypes(cpu, i % 2 ? TN_F16 : TN_F64,
                                              i % 2 ? TN_I16 : TN_I64) != TN_OK;
        }
    }
}

TEST(no_reader_sees_half_of_a_policy)
{
    race(use_policy);
}

static tn_tensor *shared[2], *tracked;
static _Atomic(tn_tensor *) mailbox;

static void compute_and_trim(int number)
{
    for (int i = 0; i < 200; i++) {
        tn_scope *scope = tn_scope_begin();
        const tn_tensor *x = shared[i % 2];
        expect_sum(tn_matmul(tn_transpose(x, 0, 1), tn_add(x, x)), 306);
        expect_sum(gradient_of(tn_sum(tn_square(tracked), TN_ALL_AXES, false), tracked), 30);
        tn_tensor *large = tn_ones(TN_SHAPE(1 + 9000 * (int64_t)number), ON(cpu, TN_F32));
        tn_release(atomic_exchange(&mailbox, tn_keep(large))); /* another thread's */
        if (i % THREADS == number) {
            tn_memory_stats stats = {.size = sizeof stats};
            mistakes += tn_device_trim(tn_tensor_device(x)) != TN_OK ||
                        tn_device_memory_stats(cpu, &stats) != TN_OK;
        }
        tn_scope_end(scope);
    }
}

TEST(threads_share_inputs_graphs_and_caches)
{
    static const char *const settings[] = {"fallback = allow",
                                           "layers = trace, verify\ntrace_file = trace.json"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        fixture_open(settings[i], "");
        shared[0] = counting(cpu, TN_F32, TN_SHAPE(2, 3));
        shared[1] = tn_to_device(shared[0], remote);
        tracked = tn_require_grad(tn_to_device(shared[0], tn_device_autodiff(cpu)));
        race(compute_and_trim);
        tn_release(atomic_exchange(&mailbox, NULL));
    }
}

enum { SHARE_OF_LIMIT = 1 << 20 };

static void stay_within_a_share(int number)
{
    uint32_t random = (uint32_t)number;
    for (int i = 0; i < 150; i++) {
        random = random * 1664525 + 1013904223;
        int64_t bytes = SHARE_OF_LIMIT - (random >> 8) % (SHARE_OF_LIMIT / 2);
        tn_tensor *x = tn_zeros(TN_SHAPE(bytes), ON(cpu, TN_U8));
        mistakes += !x;
        tn_release(x);
    }
}

TEST(a_limit_refuses_nothing_that_fits_while_threads_race)
{
    const uint64_t limit = (uint64_t)THREADS * SHARE_OF_LIMIT;
    assert_ok(tn_device_set_memory_limit(cpu, limit));
    race(stay_within_a_share);
    tn_memory_stats stats = {.size = sizeof stats};
    assert_ok(tn_device_memory_stats(cpu, &stats));
    assert_in_range(stats.peak, SHARE_OF_LIMIT / 2, limit);
}

static tn_runtime *fresh;
static tn_tensor *left_over[THREADS];

static void load_first(int number)
{
    tn_device *device =
        tn_device_autodiff(tn_runtime_device(fresh, number % 2 ? "remote:1" : "cpu"));
    tn_scope *scope = tn_scope_begin();
    left_over[number] = tn_keep(tn_neg(tn_ones(TN_SHAPE(4), ON(device, TN_F32))));
    tn_scope_end(scope);
}

static void outlive_the_runtime(int number)
{
    tn_scope *scope = tn_scope_begin();
    tn_runtime_release(number == 0 ? fresh : NULL);
    expect_sum(left_over[number], -4);
    tn_release(left_over[number]);
    tn_scope_end(scope);
}

TEST(threads_race_to_load_a_plugin_and_to_release_its_last_tensor)
{
    for (int i = 0; i < 10; i++) {
        fresh = sandbox_runtime(REMOTE_SECTION);
        race(load_first);
        race(outlive_the_runtime);
    }
}

static atomic_bool forked;

/* Trimming an empty cache takes each of its locks and allocates nothing, which matters because
 * AddressSanitizer's own allocator may be left locked in the child. */
static void trim_or_fork(int number)
{
    for (int i = 0; number == 0 && i < 20; i++) {
        int status = -1;
        pid_t child = fork();
        if (child == 0) {
            alarm(120);
            _exit(tn_device_trim(cpu) == TN_OK ? 0 : 1);
        }
        mistakes += waitpid(child, &status, 0) != child || status != 0;
    }
    forked |= number == 0;
    while (!forked) {
        mistakes += tn_device_trim(cpu) != TN_OK;
    }
}

TEST(a_child_of_fork_finds_the_caches_free)
{
    race(trim_or_fork);
}

static void release_at_exit(void)
{
    tn_scope *scope = tn_scope_begin();
    expect_sum(left_over[0], 4);
    tn_scope_end(scope);
    tn_release(left_over[0]);
    if (mistakes) {
        _exit(1);
    }
}

TEST(a_tensor_outlives_its_runtime_until_exit)
{
    tn_runtime *brief = sandbox_runtime(REMOTE_SECTION);
    left_over[0] = tn_keep(tn_ones(TN_SHAPE(4), ON(tn_runtime_device(brief, "remote"), TN_F32)));
    tn_runtime_release(brief);
    require(left_over[0] && atexit(release_at_exit) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(no_reader_sees_half_of_a_policy),
        FIXTURE_TEST(threads_share_inputs_graphs_and_caches),
        FIXTURE_TEST(a_limit_refuses_nothing_that_fits_while_threads_race),
        FIXTURE_TEST(threads_race_to_load_a_plugin_and_to_release_its_last_tensor),
        FIXTURE_TEST(a_child_of_fork_finds_the_caches_free),
        FIXTURE_TEST(a_tensor_outlives_its_runtime_until_exit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
