/* When a runtime's instances and devices come and go, also with threads racing. */
#include "fixtures.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { THREADS = 8 };

typedef struct racer {
    pthread_t thread;
    tn_runtime *runtime;
    const char *spec;
    tn_device *device;
    int failures;
} racer;

static pthread_barrier_t gate;
static atomic_bool finished;

static void start_racers(racer *racers, void *(*work)(void *))
{
    pthread_barrier_init(&gate, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) {
        require(pthread_create(&racers[i].thread, NULL, work, &racers[i]) == 0);
    }
    pthread_barrier_wait(&gate);
}

static void join_racers(racer *racers)
{
    for (int i = 0; i < THREADS; i++) {
        pthread_join(racers[i].thread, NULL);
    }
    pthread_barrier_destroy(&gate);
}

static void *look_up(void *context)
{
    racer *self = context;
    pthread_barrier_wait(&gate);
    self->device = tn_runtime_device(self->runtime, self->spec);
    return NULL;
}

/* It comes first, so that the library's very first load is raced too. */
TEST(racing_first_loads_make_one_instance_and_one_device)
{
    enum { ROUNDS = 20 };
    for (int round = 1; round <= ROUNDS; round++) {
        tn_runtime *runtime = open_config(ALONE MOCK("a") MOCK("b"));
        racer racers[THREADS];
        for (int i = 0; i < THREADS; i++) {
            racers[i] = (racer){.runtime = runtime, .spec = i % 2 ? "b" : NULL};
        }
        start_racers(racers, look_up);
        join_racers(racers);
        for (int i = 0; i < THREADS; i++) {
            assert_ptr_equal(racers[i].device, tn_runtime_device(runtime, i % 2 ? "b" : "a"));
        }
        const mock_counts *counts =
            tn_backend_extension(tn_runtime_backend(runtime, "a"), "mock.counts");
        require(counts);
        assert_int_equal(counts->entries, 1);
        assert_int_equal(counts->creations, 2 * round);
        assert_int_equal(counts->devices, 2);
        tn_runtime_release(runtime);
    }
}

static void expect_alive(const mock_counts *counts, int instances, int devices, int buffers)
{
    assert_int_equal(counts->instances, instances);
    assert_int_equal(counts->devices, devices);
    assert_int_equal(counts->buffers, buffers);
}

static tn_tensor *zeros_on(tn_device *device)
{
    return tn_zeros(TN_SHAPE(1000), TN_OPTIONS(.device = device));
}

TEST(the_last_tensor_closes_what_the_release_left)
{
    const mock_counts *counts = counts_of_mock();
    tn_runtime *runtime = open_config(ALONE MOCK("m") "devices = 2\n");
    tn_tensor *kept = zeros_on(tn_runtime_device(runtime, "m:0"));
    tn_release(zeros_on(tn_tensor_device(kept)));
    expect_alive(counts, 1, 1, 2);
    tn_runtime_release(runtime);
    expect_alive(counts, 1, 1, 1);

    /* A device that opens this late must not cache, or nothing would ever close it. */
    tn_release(zeros_on(tn_backend_device(tn_tensor_backend(kept), 1)));
    expect_alive(counts, 1, 2, 1);
    tn_release(kept);
    expect_alive(counts, 0, 0, 0);
}

static void make_default(const char *config)
{
    tn_runtime *runtime = open_config(config);
    assert_ok(tn_runtime_set_default(runtime));
    tn_runtime_release(runtime);
}

TEST(the_default_runtime_holds_a_reference_of_its_own)
{
    const mock_counts *counts = counts_of_mock();
    make_default(ALONE MOCK("m"));
    assert_ok(tn_runtime_set_default(tn_runtime_default()));
    tn_tensor *tensor = tn_zeros(TN_SHAPE(3), NULL);
    assert_string_equal(tn_device_name(tn_tensor_device(tensor)), "m:0");
    make_default(ALONE);

    /* A runtime that only a tensor holds can be made the default again. */
    assert_ok(tn_runtime_set_default(tn_backend_runtime(tn_tensor_backend(tensor))));
    tn_release(tensor);
    expect_alive(counts, 1, 1, 0);
    make_default(ALONE);
    expect_alive(counts, 0, 0, 0);
}

TEST(a_borrowed_runtime_can_be_retained)
{
    const mock_counts *counts = counts_of_mock();
    make_default(ALONE MOCK("m"));
    tn_tensor *tensor = tn_zeros(TN_SHAPE(3), NULL);
    make_default(ALONE);
    tn_runtime *runtime = tn_runtime_retain(tn_backend_runtime(tn_tensor_backend(tensor)));
    tn_release(tensor);
    expect_alive(counts, 1, 1, 0);
    assert_string_equal(tn_device_name(tn_runtime_device(runtime, NULL)), "m:0");
    tn_runtime_release(runtime);
    expect_alive(counts, 0, 0, 0);
    assert_refused(tn_runtime_retain(NULL), TN_ERR_INVALID_ARGUMENT, "tn_runtime_retain");
}

static void *use_default(void *context)
{
    racer *self = context;
    pthread_barrier_wait(&gate);
    while (!finished) {
        tn_tensor *tensor = tn_zeros(TN_SHAPE(4), NULL);
        self->failures += !tensor || strcmp(tn_device_name(tn_tensor_device(tensor)), "m:0") != 0;
        tn_release(tensor);
        sched_yield();
    }
    return NULL;
}

TEST(the_default_can_be_replaced_while_threads_use_it)
{
    const mock_counts *counts = counts_of_mock();
    make_default(ALONE MOCK("m"));
    racer racers[THREADS] = {0};
    start_racers(racers, use_default);
    for (int i = 0; i < 100; i++) {
        make_default(ALONE MOCK("m"));
        sched_yield();
    }
    finished = true;
    join_racers(racers);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(racers[i].failures, 0);
    }
    make_default(ALONE);
    expect_alive(counts, 0, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(racing_first_loads_make_one_instance_and_one_device),
        cmocka_unit_test(the_last_tensor_closes_what_the_release_left),
        cmocka_unit_test(the_default_runtime_holds_a_reference_of_its_own),
        cmocka_unit_test(a_borrowed_runtime_can_be_retained),
        cmocka_unit_test(the_default_can_be_replaced_while_threads_use_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
