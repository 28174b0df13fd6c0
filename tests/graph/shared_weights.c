/* Programs and eager code on several threads share the weights that the CPU backend packs, while
 * another thread takes the packed copies away in each way that it can. */
#include "graph/programs.h"
#include "support/threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum { ROWS = 8, WIDTH = 128, RUNNERS = 4, RUNS = 20, LIMIT = 32 << 20 };
enum { IMAGE_COUNT = ROWS * WIDTH };

static tn_tensor *x, *weight, *filters, *bias, *weights[2];
static tn_program *programs[2];
static float expected[2][IMAGE_COUNT]; /* for each of `weights` */

/* As a program must, the test keeps a write to the weight apart from the reads. */
static pthread_rwlock_t weight_lock = PTHREAD_RWLOCK_INITIALIZER;
static int current_weight;
static bool weight_changes;

static atomic_int running;

/* A convolution and a product, each with ops after it that join its group. */
static tn_tensor *network(const tn_tensor *input, const tn_tensor *matrix)
{
    tn_tensor *image = tn_reshape(input, TN_SHAPE(1, 16, 8, 8));
    tn_tensor *features =
        tn_relu(tn_conv2d(image, filters, TN_NO_TENSOR, TN_LIST(1), TN_LIST(1), TN_LIST(1), 1));
    tn_tensor *rows = tn_reshape(features, TN_SHAPE(ROWS, WIDTH));
    return tn_relu(tn_add(tn_linear(rows, matrix, TN_NO_TENSOR), bias));
}

/* Small whole numbers, whose sums are exact in any order. */
static tn_tensor *whole_noise(tn_shape shape, uint64_t seed)
{
    return tn_round(noise(cpu, TN_F32, shape, seed));
}

static void compile_programs(void)
{
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        tn_graph *graph = graph_on(cpu);
        tn_tensor *input = input_like(graph, x);
        assert_ok(tn_graph_output(
            graph, network(input, weight_changes ? tn_graph_state(graph, weight) : weight)));
        require((programs[i] = try_compile(graph, i ? TN_COMPILE_NO_GROUPS : 0)));
    }
    require(info_of(programs[0]).grouped_nodes >= 4);
}

static void prepare(bool changes)
{
    fixture_open("", "[backend.cpu]\nthreads = 2");
    x = whole_noise(TN_SHAPE(ROWS, WIDTH), 1);
    filters = whole_noise(TN_SHAPE(16, 16, 3, 3), 2);
    bias = whole_noise(TN_SHAPE(WIDTH), 3);
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        weights[i] = whole_noise(TN_SHAPE(WIDTH, WIDTH), 4 + i);
        assert_ok(tn_to_bytes(network(x, weights[i]), expected[i], sizeof expected[i]));
    }
    weight = whole_noise(TN_SHAPE(WIDTH, WIDTH), 4);
    current_weight = 0;
    weight_changes = changes;
    compile_programs();
}

/* Runners 0 and 1 share the first program, 2 has the second, and 3 is eager. */
static bool run_once(int number)
{
    float values[IMAGE_COUNT];
    tn_scope *scope = tn_scope_begin();
    tn_tensor *y = number < 3 ? run_on(programs[number / 2], INPUTS(x)) : network(x, weight);
    bool right = tn_to_bytes(y, values, sizeof values) == TN_OK;
    for (int i = 0; right && i < IMAGE_COUNT; i++) {
        right = values[i] == expected[current_weight][i];
    }
    return tn_scope_end(scope) == TN_OK && right;
}

typedef bool (*disturbance)(int turn);

/* One more thread disturbs the runners until they finish. */
static bool run_or_disturb(int number, void *disturb)
{
    bool right = true;
    if (number == RUNNERS) {
        for (int turn = 0; right && (turn == 0 || running > 0); turn++) {
            right = (*(disturbance *)disturb)(turn);
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
        }
        return right;
    }
    for (int run = 0; right && run < RUNS; run++) {
        if (weight_changes) {
            pthread_rwlock_rdlock(&weight_lock);
        }
        right = run_once(number);
        if (weight_changes) {
            pthread_rwlock_unlock(&weight_lock);
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL); /* the writer gets a turn */
        }
    }
    running--;
    return right;
}

static void run_beside(disturbance disturb)
{
    running = RUNNERS;
    assert_on_threads(RUNNERS + 1, run_or_disturb, (void *)&disturb);

    /* Left alone, each kind of runner packs both weights again. A program packs no state. */
    assert_ok(tn_device_set_attachment_budget(cpu, LIMIT));
    for (int number = 1; number < RUNNERS; number++) {
        assert_ok(tn_device_trim(cpu));
        require(run_once(number) && run_once(number));
        tn_memory_stats stats = {.size = sizeof stats};
        assert_ok(tn_device_memory_stats(cpu, &stats));
        assert_true(stats.attached > (weight_changes && number < 3 ? 0 : tn_tensor_bytes(weight)));
    }
}

static bool trim(int turn)
{
    (void)turn;
    return tn_device_trim(cpu) == TN_OK;
}

TEST(a_trim_takes_nothing_from_a_running_call)
{
    prepare(false);
    run_beside(trim);
}

static bool change_budget(int turn)
{
    return tn_device_set_attachment_budget(cpu, (uint64_t)(turn % 3) * 50000) == TN_OK;
}

TEST(nor_does_a_change_of_the_budget)
{
    prepare(false);
    run_beside(change_budget);
}

/* The request drops every packed copy, waits for those in use, and still has no room. */
static bool run_out_of_memory(int turn)
{
    return tn_device_set_memory_limit(cpu, LIMIT - (uint64_t)(turn % 2)) == TN_OK &&
           !tn_empty(TN_SHAPE(LIMIT), ON(cpu, TN_U8)) && tn_last_status() == TN_ERR_OUT_OF_MEMORY &&
           (turn % 2 == 0 || trim(turn));
}

TEST(nor_does_a_thread_that_hits_the_memory_limit)
{
    prepare(false);
    run_beside(run_out_of_memory);
}

static bool write_weight(int turn)
{
    pthread_rwlock_wrlock(&weight_lock);
    current_weight = (turn + 1) % 2;
    tn_status status = tn_assign(weight, weights[current_weight]);
    pthread_rwlock_unlock(&weight_lock);
    return status == TN_OK;
}

TEST(no_thread_sees_a_packed_copy_from_before_a_write)
{
    prepare(true);
    run_beside(write_weight);
}

static bool run_or_describe(int number, void *unused)
{
    (void)unused;
    if (number < RUNNERS) {
        return run_once(number % 2) && run_once(number);
    }
    tn_program_info info = {.size = sizeof info};
    char *text = tn_program_to_string(programs[0]), *dot = tn_program_to_dot(programs[0]);
    bool right = text && dot && tn_program_describe(programs[0], &info) == TN_OK && info.groups > 0;
    free(text);
    free(dot);
    return right;
}

TEST(first_runs_race_with_each_other_and_with_descriptions)
{
    prepare(false);
    for (int round = 0; round < 8; round++) {
        assert_on_threads(RUNNERS + 2, run_or_describe, NULL);
        programs_release();
        assert_ok(tn_device_trim(cpu));
        compile_programs();
    }
}

#define WEIGHTS_TEST(name) cmocka_unit_test_teardown(name, programs_tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WEIGHTS_TEST(a_trim_takes_nothing_from_a_running_call),
        WEIGHTS_TEST(nor_does_a_change_of_the_budget),
        WEIGHTS_TEST(nor_does_a_thread_that_hits_the_memory_limit),
        WEIGHTS_TEST(no_thread_sees_a_packed_copy_from_before_a_write),
        WEIGHTS_TEST(first_runs_race_with_each_other_and_with_descriptions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
