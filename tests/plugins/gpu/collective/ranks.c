#include "plugins/gpu/collective/ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_RANKS = 8 };

__attribute__((constructor)) static void ask_for_devices(void)
{
    insist(setenv("TENON_SIM_DEVICES", "8", 1) == 0);
}

void give_up(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: %s: %s\n", file, line, condition, tn_last_error());
    _exit(1);
}

void meet(const rank *self)
{
    pthread_barrier_wait(self->barrier);
}

static void *live(void *argument)
{
    rank *self = argument;
    tn_scope *scope = tn_scope_begin();
    insist(adds_correctly(self->device));
    meet(self);
    if (self->count > 0) {
        self->world = tn_communicator_new(self->device, &self->options);
        insist(self->world);
    }
    self->count = self->options.rank_count;
    self->body(self);
    (void)tn_scope_end(scope);
    return NULL;
}

void run_ranks(plan wanted)
{
    tn_runtime *runtime = open_gpu_runtime("");
    tn_backend *backend = tn_runtime_backend(runtime, BACKEND);
    const int total = wanted.groups * wanted.ranks;
    rank ranks[MOST_RANKS];
    pthread_t threads[MOST_RANKS];
    pthread_barrier_t barriers[MOST_RANKS];
    tn_communicator_id ids[MOST_RANKS];
    for (int group = 0; group < wanted.groups; group++) {
        assert_ok(tn_communicator_make_id(tn_backend_device(backend, 0), NULL, &ids[group]));
        pthread_barrier_init(&barriers[group], NULL, (unsigned)wanted.ranks);
    }
    for (int i = 0; i < total; i++) {
        const int group = i / wanted.ranks, number = i % wanted.ranks;
        ranks[i] = (rank){.runtime = runtime,
                          .device = tn_backend_device(backend, i),
                          .options = {.size = sizeof(tn_communicator_options),
                                      .engine = ENGINE,
                                      .timeout_seconds = wanted.timeout,
                                      .id = &ids[group],
                                      .rank = number,
                                      .rank_count = wanted.ranks},
                          .number = number,
                          .count = wanted.joins_itself ? 0 : wanted.ranks,
                          .group = group,
                          .barrier = &barriers[group],
                          .body = wanted.body};
        insist(pthread_create(&threads[i], NULL, live, &ranks[i]) == 0);
    }
    for (int i = 0; i < total; i++) {
        pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < total; i++) {
        tn_communicator_release(ranks[i].world);
    }
    tn_runtime_release(runtime);
    assert_int_equal(sim_live_objects(), 0);
}

tn_tensor *scaled(tn_device *device, int64_t count, float factor)
{
    return tn_mul_scalar(counting(device, count), TN_FLOAT(factor));
}

tn_program *summing_program(const rank *self, int64_t count)
{
    tn_graph *graph = tn_graph_new(self->device);
    tn_tensor *x = tn_graph_input(graph, TN_SHAPE(count), TN_F32);
    tn_tensor *sum = tn_all_reduce(self->world, tn_add(x, x), TN_REDUCE_SUM);
    insist(tn_graph_output(graph, tn_add(sum, sum)) == TN_OK);
    tn_program *program = tn_graph_compile(graph, NULL);
    insist(program);
    tn_graph_release(graph);
    return program;
}

tn_tensor *run_on(tn_program *program, const tn_tensor *input)
{
    tn_tensor *result = NULL;
    return tn_program_run(program, &input, 1, &result, 1) == TN_OK ? result : NULL;
}
