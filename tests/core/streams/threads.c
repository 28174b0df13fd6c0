/* Threads with a stream each share tensors, while streams come and go. */
#include "support/threads.h"
#include "lazy_fixture.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 200 };

static tn_tensor *shared;
static _Atomic(tn_tensor *) passed;
static atomic_int wrong;

static bool is_all(const tn_tensor *x, float expected)
{
    float values[4] = {0};
    return tn_to_bytes(x, values, sizeof values) == TN_OK && values[0] == expected &&
           values[3] == expected;
}

/* Each round leaves a result for whichever thread comes next, and uses the one that it finds. */
static void *work(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        tn_scope *scope = tn_scope_begin();
        tn_device *own = tn_device_new_stream(lazy);
        tn_tensor *weight = tn_to_device(shared, own);
        tn_tensor *found = atomic_exchange(&passed, tn_keep(tn_add(weight, weight)));
        tn_tensor *sum = tn_add(tn_to_device(found, own), weight);
        tn_release(found);
        wrong += !is_all(sum, 3);
        wrong += round % 50 == 0 && tn_device_trim(own) != TN_OK;
        wrong += tn_scope_end(scope) != TN_OK;
        tn_device_release_stream(own);
    }
    return unused;
}

TEST(threads_hand_tensors_to_each_other)
{
    shared = four(lazy, 1);
    passed = tn_keep(four(second, 2));
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, work, NULL), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    tn_release(passed);
    assert_int_equal(wrong, 0);
    require(counts->streams <= 3 + THREADS);
}

static _Atomic(tn_stream_event *) passed_event;

/* Each round uses an event whose thread may have given up that stream by now. */
static bool pass_events(int number, void *unused)
{
    (void)number, (void)unused;
    bool right = true;
    for (int round = 0; round < ROUNDS && right; round++) {
        tn_scope *scope = tn_scope_begin();
        tn_device *own = tn_device_new_stream(lazy);
        tn_tensor *weight = tn_to_device(shared, own), *sum = tn_add(weight, weight);
        tn_stream_event *found = atomic_exchange(&passed_event, tn_stream_event_record(own));
        tn_memory_stats stats = {.size = sizeof stats};
        bool reached = false;
        right = tn_device_wait_event(own, found) == TN_OK && tn_device_sync(own) == TN_OK &&
                tn_stream_event_query(found, &reached) == TN_OK && reached &&
                tn_stream_event_sync(found) == TN_OK && is_all(sum, 2) &&
                tn_device_memory_stats(own, &stats) == TN_OK;
        tn_stream_event_release(found);
        right &= tn_scope_end(scope) == TN_OK;
        tn_device_release_stream(own);
    }
    return right;
}

TEST(threads_wait_for_each_others_events)
{
    shared = four(lazy, 1);
    passed_event = tn_stream_event_record(second);
    assert_on_threads(THREADS, pass_events, NULL);
    tn_stream_event_release(passed_event);
}

/* x + shared, on one stream. */
static tn_program *adding_shared(tn_device *stream)
{
    tn_scope *scope = tn_scope_begin();
    tn_graph *graph = tn_graph_new(stream);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(4), TN_F32);
    tn_status status = tn_graph_output(graph, tn_add(x, tn_to_device(shared, stream)));
    tn_program *program = status == TN_OK ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    tn_scope_end(scope);
    return program;
}

static tn_tensor *run_on_stream(tn_program *program, tn_device *stream, const tn_tensor *x)
{
    tn_tensor *y = NULL;
    return tn_program_run(program, INPUTS(tn_to_device(x, stream)), &y, 1) == TN_OK ? y : NULL;
}

/* A value goes through the thread's own program, then everyone's on `second`, and back. */
static bool chain_programs(int number, void *common)
{
    tn_device *own = tn_device_new_stream(second);
    tn_program *program = adding_shared(own);
    bool right = true;
    for (int round = 0; round < ROUNDS / 2 && right; round++) {
        tn_scope *scope = tn_scope_begin();
        const float start = (float)(1000 * number + round);
        tn_tensor *y = run_on_stream(common, second, run_on_stream(program, own, four(own, start)));
        right = is_all(run_on_stream(program, own, y), start + 3) &&
                (round % 25 > 0 || tn_device_trim(own) == TN_OK);
        right &= tn_scope_end(scope) == TN_OK;
    }
    tn_program_release(program);
    tn_device_release_stream(own);
    return right;
}

TEST(programs_on_several_streams_share_a_constant)
{
    shared = four(lazy, 1);
    tn_program *common = adding_shared(second);
    assert_on_threads(THREADS, chain_programs, common);
    tn_program_release(common);
}

/* Each thread holds the runtime by one event, and whichever ends last closes it. */
static bool chain_and_let_go(int number, void *events)
{
    tn_program *common = adding_shared(second);
    static atomic_int unfinished = THREADS;
    bool right = chain_programs(number, common);
    tn_program_release(common);
    if (--unfinished == 0) {
        tn_release(shared);
    }
    tn_stream_event_release(((tn_stream_event **)events)[number]);
    return right;
}

TEST(the_runtime_may_be_released_before_its_threads_finish)
{
    tn_runtime *own = sandbox_runtime("[backend.lazy]\nlibrary = " BUILD_DIR "/tests/liblazy.so\n");
    second = tn_device_new_stream(tn_runtime_device(own, "lazy"));
    shared = four(tn_device_first_stream(second), 1);
    tn_stream_event *events[THREADS];
    for (int i = 0; i < THREADS; i++) {
        events[i] = tn_stream_event_record(second);
    }
    tn_runtime_release(own);
    assert_on_threads(THREADS, chain_and_let_go, (void *)events);
}

enum { HALF = 16 }; /* aligned, so that a kernel writes straight to either half */

static tn_tensor *halves[2], *terms[2];

static tn_status double_into(tn_tensor *to, const tn_tensor *x)
{
    const tn_tensor *inputs[] = {x, x};
    tn_op_call add = {.size = sizeof add, .op = TN_OP_ADD, .inputs = inputs, .input_count = 2};
    return tn_op_run_into(&add, &to, 1);
}

static void *write_first_half(void *unused)
{
    wrong += double_into(halves[0], terms[0]) != TN_OK;
    return unused;
}

static void *read_first_half(void *unused)
{
    wrong += double_into(terms[0], halves[0]) != TN_OK;
    return unused;
}

static void *(*other_work)(void *);

static void run_other_thread(void)
{
    pthread_t thread;
    wrong += pthread_create(&thread, NULL, other_work, NULL) || pthread_join(thread, NULL);
}

static tn_tensor *filled(tn_device *device, int64_t count, int value)
{
    return tn_full(TN_SHAPE(count), TN_INT(value), ON(device, TN_F32));
}

/* Ones, whose second half `third` overwrites with 6 during another thread's whole op on `second`.
 */
static tn_tensor *written_beside(void *(*work_on_first_half)(void *))
{
    tn_tensor *whole = filled(lazy, 2L * HALF, 1);
    for (int64_t i = 0; i < 2; i++) {
        tn_device *own = i ? third : second;
        halves[i] = tn_to_device(tn_slice(whole, 0, i * HALF, (i + 1) * HALF, 1), own);
        terms[i] = filled(own, HALF, i ? 3 : 5);
    }
    other_work = work_on_first_half;
    counts->meanwhile = run_other_thread;
    assert_ok(double_into(halves[1], terms[1]));
    require(!counts->meanwhile && wrong == 0);
    return whole;
}

TEST(a_read_follows_the_writes_of_two_threads_to_two_halves)
{
    assert_values(tn_slice(written_beside(write_first_half), 0, HALF - 1, HALF + 1, 1), 10, 6);
}

TEST(a_write_follows_a_read_that_came_during_the_write_before)
{
    tn_tensor *whole = written_beside(read_first_half);
    assert_ok(tn_assign(whole, filled(lazy, 2L * HALF, 9)));
    assert_ok(tn_device_sync(lazy));
    assert_same(terms[0], filled(second, HALF, 2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LAZY_TEST(threads_hand_tensors_to_each_other),
        LAZY_TEST(threads_wait_for_each_others_events),
        LAZY_TEST(programs_on_several_streams_share_a_constant),
        cmocka_unit_test(the_runtime_may_be_released_before_its_threads_finish),
        LAZY_TEST(a_read_follows_the_writes_of_two_threads_to_two_halves),
        LAZY_TEST(a_write_follows_a_read_that_came_during_the_write_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
