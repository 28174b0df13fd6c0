/* Random programs over three streams give what they give on one, however the streams are mixed. */
#include <pthread.h>

#include "plugins/gpu/common.h"
#include "plugins/stream_programs.h"

enum { STEPS = 100, SEEDS = 24, LIMIT = 28 << 10 };

typedef struct machine {
    tn_runtime *runtime;
    tn_device *one[PROGRAM_STREAMS], *three[PROGRAM_STREAMS];
} machine;

static machine open_machine(const char *keys)
{
    machine m = {.runtime =
                     sandbox_runtime("[tenon]\nfallback = allow\n[backend." BACKEND "]\n%s", keys)};
    tn_device *device = must_find(m.runtime, BACKEND);
    for (int i = 0; i < PROGRAM_STREAMS; i++) {
        m.one[i] = device;
        m.three[i] = i == 0 ? device : tn_device_new_stream(device);
        require(m.three[i]);
    }
    return m;
}

static void close_machine(const machine *m)
{
    sim_shuffle(0);
    tn_runtime_release(m->runtime);
    assert_int_equal(sim_live_objects(), 0);
}

/* An even seed leaves all work until it is waited for. */
static uint64_t run(tn_device *const streams[], uint64_t seed)
{
    sim_shuffle(seed % 2 ? seed : 0);
    const uint64_t hash = run_stream_program(streams, seed, STEPS);
    require(hash != 0);
    return hash;
}

static void compare(const machine *m, uint64_t first_seed, uint64_t count)
{
    for (uint64_t seed = first_seed; seed < first_seed + count; seed++) {
        if (run(m->three, seed) != run(m->one, seed)) {
            fail_test(__FILE__, __LINE__, "seed %d differs on three streams", (int)seed);
        }
    }
}

TEST(three_streams_give_the_results_of_one)
{
    const machine m = open_machine("");
    const int64_t graphs = sim_graph_launches();
    compare(&m, 0, SEEDS);
    require(sim_graph_launches() > graphs);
    close_machine(&m);
}

TEST(so_they_do_without_blas_or_graphs_and_with_deferred_index_errors)
{
    const machine m = open_machine("blas = off\ndevice_graphs = false\nindex_errors = sync");
    compare(&m, 1000, SEEDS / 4);
    close_machine(&m);
}

static uint64_t allocations(const machine *m)
{
    uint64_t total = 0;
    for (int i = 0; i < PROGRAM_STREAMS; i++) {
        tn_memory_stats stats = {.size = sizeof stats};
        assert_ok(tn_device_memory_stats(m->three[i], &stats));
        total += stats.allocations;
    }
    return total;
}

TEST(so_they_do_when_a_memory_limit_keeps_emptying_the_caches)
{
    const machine m = open_machine("");
    compare(&m, 2000, SEEDS / 4);
    const uint64_t unlimited = allocations(&m);
    for (int i = 0; i < PROGRAM_STREAMS; i++) {
        assert_ok(tn_device_trim(m.three[i]));
        assert_ok(tn_device_set_memory_limit(m.three[i], LIMIT));
    }
    compare(&m, 2000, SEEDS / 4);
    require(allocations(&m) - unlimited > unlimited);
    close_machine(&m);
}

TEST(without_the_waits_between_streams_the_results_differ)
{
    const machine m = open_machine("");
    for (uint64_t seed = 0; seed < 4; seed++) {
        const uint64_t right = run(m.one, seed);
        sim_drop_waits(true);
        const uint64_t found = run_stream_program(m.three, seed, STEPS);
        sim_drop_waits(false);
        assert_int_not_equal(found, right);
    }
    close_machine(&m);
}

TEST(a_call_that_the_driver_fails_gives_an_error_or_the_right_results)
{
    const machine m = open_machine("");
    int errors = 0;
    for (uint64_t seed = 4000; seed < 4000 + SEEDS; seed++) {
        const uint64_t right = run(m.one, seed);
        sim_fail(NULL, (int64_t)(seed * 37 % 600) + 1, DRIVER_UNKNOWN);
        const uint64_t found = run_stream_program(m.three, seed, STEPS);
        sim_fail(NULL, 0, 0);
        require(found == right || (found == 0 && tn_last_error()[0] != '\0'));
        errors += found == 0;
        /* A failure in a call that cannot report it is kept for the stream's next. */
        for (int i = 0; i < PROGRAM_STREAMS; i++) {
            require(tn_device_sync(m.three[i]) == TN_OK || tn_device_sync(m.three[i]) == TN_OK);
        }
    }
    require(errors > 0);
    close_machine(&m);
}

typedef struct worker {
    pthread_t thread;
    const machine *machine;
    uint64_t seed, hash;
} worker;

static void *work(void *given)
{
    worker *self = given;
    tn_device *own = tn_device_new_stream(self->machine->one[0]);
    tn_device *const streams[] = {own, self->machine->three[0], self->machine->three[1]};
    self->hash = run_stream_program(streams, self->seed, STEPS);
    tn_device_release_stream(own);
    return NULL;
}

TEST(threads_may_have_a_stream_each_and_share_two_more)
{
    const machine m = open_machine("");
    worker workers[4];
    sim_shuffle(1);
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i] = (worker){.machine = &m, .seed = 3000 + i};
        require(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        require(pthread_join(workers[i].thread, NULL) == 0);
    }
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        assert_int_equal(workers[i].hash, run(m.one, workers[i].seed));
    }
    close_machine(&m);
}

static void work_meanwhile(void *given)
{
    worker *self = given;
    require(pthread_create(&self->thread, NULL, work, self) == 0);
    require(pthread_join(self->thread, NULL) == 0);
}

TEST(other_streams_work_and_capture_while_one_is_capturing)
{
    const machine m = open_machine("");
    tn_device *capturing = m.three[2];
    worker other = {.machine = &m, .seed = 1};
    const int64_t before = sim_graph_launches();
    const uint64_t right = run(m.one, 0);
    const int64_t alone = sim_graph_launches() - before;
    sim_after(DRIVER("cuStreamBeginCapture", "hipStreamBeginCapture"), work_meanwhile, &other);
    assert_int_equal(run((tn_device *[]){capturing, capturing, capturing}, 0), right);
    require(alone > 0 && sim_graph_launches() - before > 2 * alone);
    assert_int_equal(other.hash, run(m.one, other.seed));
    close_machine(&m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(three_streams_give_the_results_of_one),
        cmocka_unit_test(so_they_do_without_blas_or_graphs_and_with_deferred_index_errors),
        cmocka_unit_test(so_they_do_when_a_memory_limit_keeps_emptying_the_caches),
        cmocka_unit_test(without_the_waits_between_streams_the_results_differ),
        cmocka_unit_test(a_call_that_the_driver_fails_gives_an_error_or_the_right_results),
        cmocka_unit_test(threads_may_have_a_stream_each_and_share_two_more),
        cmocka_unit_test(other_streams_work_and_capture_while_one_is_capturing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
