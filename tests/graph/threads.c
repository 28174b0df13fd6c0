/* Programs and recordings among threads. */
#include "graph/programs.h"

#include <pthread.h>

enum { THREADS = 4, RUNS = 200 };

typedef struct job {
    tn_program *program;
    tn_tensor *tensor;
    float seed;
    int right, refused;
} job;

static void run_jobs(void *(*work)(void *), job *jobs, int count)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < count; i++) {
        require(pthread_create(&threads[i], NULL, work, &jobs[i]) == 0);
    }
    for (int i = 0; i < count; i++) {
        require(pthread_join(threads[i], NULL) == 0);
    }
}

static void *run_pure(void *argument)
{
    job *self = argument;
    for (int i = 0; i < RUNS; i++) {
        tn_scope *scope = tn_scope_begin();
        tn_scalar result = TN_NO_SCALAR;
        double x = self->seed + (float)i;
        tn_tensor *input = tn_full(TN_SHAPE(8), TN_FLOAT(x), ON(cpu, TN_F32));
        self->right += tn_to_scalar(run_on(self->program, INPUTS(input)), &result) == TN_OK &&
                       result.real == 72 * x + 8;
        tn_scope_end(scope);
    }
    return NULL;
}

TEST(threads_run_one_program_at_once)
{
    tn_graph *graph = graph_on(cpu);
    tn_tensor *sums = tn_cumsum(tn_graph_input(graph, TN_SHAPE(8), TN_F32), 0);
    tn_tensor *sorted = tn_sort(tn_add_scalar(tn_add(sums, sums), TN_INT(1)), 0, true);
    tn_program *program = program_of(graph, tn_sum(sorted, TN_ALL_AXES, false));
    job jobs[THREADS];
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = (job){.program = program, .seed = 1000.0F * (float)i};
    }
    run_jobs(run_pure, jobs, THREADS);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(jobs[i].right, RUNS);
    }
}

static void *run_with_state(void *argument)
{
    job *self = argument;
    for (int i = 0; i < RUNS; i++) {
        tn_status status = tn_program_run(self->program, NO_INPUTS, NULL, 0);
        self->right += status == TN_OK;
        self->refused += status == TN_ERR_INVALID_ARGUMENT && strstr(tn_last_error(), "one thread");
    }
    return NULL;
}

TEST(a_program_that_writes_state_refuses_a_second_thread_and_loses_no_write)
{
    tn_tensor *counts = tn_zeros(TN_SHAPE(1 << 12), ON(cpu, TN_F32));
    tn_graph *graph = graph_on(cpu);
    tn_tensor *s = tn_graph_state(graph, counts);
    assert_ok(tn_assign(s, tn_add_scalar(tn_sort(s, 0, false), TN_INT(1))));
    job jobs[THREADS] = {{.program = try_compile(graph, 0)}};
    for (int i = 1; i < THREADS; i++) {
        jobs[i] = jobs[0];
    }
    run_jobs(run_with_state, jobs, THREADS);
    int right = 0;
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(jobs[i].right + jobs[i].refused, RUNS);
        right += jobs[i].right;
    }
    assert_same(counts, tn_full(TN_SHAPE(1 << 12), TN_INT(right), ON(cpu, TN_F32)));
}

/* Each thread has the state declared half of the time. */
static void *declare_and_compute(void *argument)
{
    job *self = argument;
    for (int i = 0; i < RUNS; i++) {
        tn_scope *scope = tn_scope_begin();
        self->right += tn_neg(self->tensor) != NULL;
        tn_graph *graph = tn_graph_new(cpu);
        self->refused += tn_graph_state(graph, self->tensor) && !tn_neg(self->tensor);
        tn_graph_release(graph);
        tn_scope_end(scope);
    }
    return NULL;
}

TEST(declared_state_binds_only_the_recording_thread)
{
    tn_tensor *shared = counting(cpu, TN_F32, TN_SHAPE(2));
    require(tn_graph_state(graph_on(cpu), shared));
    job jobs[2] = {{.tensor = shared}, {.tensor = shared}};
    run_jobs(declare_and_compute, jobs, 2);
    for (int i = 0; i < 2; i++) {
        assert_true(jobs[i].right == RUNS && jobs[i].refused == RUNS);
    }
    assert_refused(tn_neg(shared), TN_ERR_INVALID_ARGUMENT, "tn_graph_state");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(threads_run_one_program_at_once),
        GRAPH_TEST(a_program_that_writes_state_refuses_a_second_thread_and_loses_no_write),
        GRAPH_TEST(declared_state_binds_only_the_recording_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
