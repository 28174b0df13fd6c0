/* Failures on one of two ranks. Each rank makes every call, whatever has failed before. So the
 * other must never be left waiting, and must get the right result or TN_ERR_PEER. */
#include "sweep.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* No rank should ever wait this long. */
#define KEYS "collective_timeout = 20\nfallback = allow\ncompile_cache = none\n"
#define OWN_ENGINE KEYS FAULTY_CPU FAULTY("quad")
#define HOST_ENGINE "collectives = " FAULTY_LIBRARY("threads") "\n" OWN_ENGINE

enum { RANKS = 2, RESULTS_OF_A_RANK = 8, TIMEOUT = 20 };

typedef struct rank {
    tn_device *device;
    tn_communicator_options options;
    tn_communicator *world;
    void (*body)(struct rank *self);
    bool is_in_step, is_broken; /* after the body */
    tn_status status;           /* of its first failure */
    char error[1024];
} rank;

static pthread_barrier_t meeting;
static bool has_program[RANKS];

static bool note(rank *self, bool has_succeeded)
{
    if (!has_succeeded && self->status == TN_OK) {
        EXPECT(tn_last_status() != TN_OK);
        self->status = tn_last_status();
        snprintf(self->error, sizeof self->error, "%s", tn_last_error());
    }
    return has_succeeded;
}

static void note_result(rank *self, int number, const tn_tensor *result)
{
    note(self, keep(self->options.rank * RESULTS_OF_A_RANK + number, result));
}

static void eager_calls(rank *self)
{
    tn_communicator *world = self->world;
    tn_tensor *x = tn_transpose(sample(self->device, TN_SHAPE(3, 2), self->options.rank), 0, 1);
    note_result(self, 0, tn_all_reduce(world, x, TN_REDUCE_MEAN));
    note_result(self, 1, tn_all_gather(world, x));
    note_result(self, 2, tn_reduce_scatter(world, x, TN_REDUCE_MAX));
    note_result(self, 3, tn_broadcast(world, x, 0));
    for (int32_t sender = 0; sender < RANKS; sender++) {
        if (sender == self->options.rank) {
            note(self, tn_send(world, x, 1 - sender) == TN_OK);
        } else {
            note_result(self, 4, tn_receive(world, x, sender));
        }
    }
    note(self, tn_barrier(world, NULL) == TN_OK);
}

/* The ranks run their programs only if both have one. */
static void recorded_calls(rank *self)
{
    tn_communicator *world = self->world;
    const tn_tensor *x = sample(self->device, TN_SHAPE(2, 3), self->options.rank);
    tn_graph *graph = x ? tn_graph_new(self->device) : NULL;
    tn_tensor *input = graph ? tn_graph_input(graph, TN_SHAPE(2, 3), TN_F32) : NULL;
    tn_tensor *mean = input ? tn_all_reduce(world, input, TN_REDUCE_MEAN) : NULL;
    tn_tensor *sum = tn_add(mean, input);
    bool is_recorded = sum && tn_graph_output(graph, tn_all_gather(world, sum)) == TN_OK &&
                       tn_barrier(world, graph) == TN_OK;
    tn_program *program = is_recorded ? tn_graph_compile(graph, NULL) : NULL;
    tn_graph_release(graph);
    note(self, program != NULL);
    has_program[self->options.rank] = program != NULL;
    pthread_barrier_wait(&meeting);
    for (int run = 0; run < 2 && has_program[0] && has_program[1]; run++) {
        tn_tensor *y = NULL;
        note(self, tn_program_run(program, &x, 1, &y, 1) == TN_OK);
        note_result(self, 0, y);
    }
    tn_program_release(program);
}

static void join(rank *self)
{
    EXPECT(self->world = tn_communicator_new(self->device, &self->options));
}

/* Rank 0 leaves a broken communicator at once, which is how the other rank learns of it. */
static void take_part(rank *self)
{
    tn_scope *scope = tn_scope_begin();
    if (self->options.rank == 0) {
        faults_resume();
    }
    self->body(self);
    if (self->options.rank == 0) {
        faults_pause();
    }
    self->is_in_step = tn_barrier(self->world, NULL) == TN_OK;
    self->is_broken = !self->is_in_step && (strstr(tn_last_error(), "is broken") ||
                                            tn_last_status() == TN_ERR_DEVICE_LOST);
    EXPECT(tn_scope_end(scope) == TN_OK);
    tn_communicator_release(self->world);
}

static void *be_the_peer(void *self)
{
    join(self);
    take_part(self);
    return NULL;
}

static bool on_both_ranks(tn_device *device, void (*body)(rank *self))
{
    faults_pause();
    tn_communicator_id id;
    if (tn_communicator_make_id(device, NULL, &id) != TN_OK) {
        return false; /* the device is lost */
    }
    rank ranks[RANKS];
    for (int32_t i = 0; i < RANKS; i++) {
        ranks[i] =
            (rank){.device = tn_backend_device(tn_device_backend(device), i),
                   .options = {sizeof ranks->options, .id = &id, .rank = i, .rank_count = RANKS},
                   .body = body};
    }
    pthread_t peer;
    time_t start = time(NULL);
    require(pthread_create(&peer, NULL, be_the_peer, &ranks[1]) == 0);
    join(&ranks[0]);
    take_part(&ranks[0]);
    pthread_join(peer, NULL);
    EXPECT(time(NULL) - start < TIMEOUT);
    EXPECT(ranks[0].is_broken || (ranks[0].is_in_step && ranks[1].is_in_step));
    EXPECT(ranks[1].status == TN_OK || ranks[1].status == TN_ERR_DEVICE_LOST ||
           (ranks[1].status == TN_ERR_PEER && ranks[0].status != TN_OK));
    tn_clear_error();
    return ranks[0].status == TN_OK || tn_set_error(ranks[0].status, "%s", ranks[0].error) == TN_OK;
}

static bool calls_eagerly(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    return on_both_ranks(device, eager_calls);
}

static bool calls_in_a_program(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    return on_both_ranks(device, recorded_calls);
}

/* A rank that fails to join cannot tell the others, so there is only one. */
static bool joins(tn_runtime *runtime, tn_device *device)
{
    (void)runtime;
    tn_communicator_id id;
    const tn_communicator_options options = {sizeof options, .id = &id, .rank_count = 1};
    tn_communicator *world = NULL;
    bool done = RETRIED(tn_communicator_make_id(device, NULL, &id) == TN_OK) &&
                RETRIED(world = tn_communicator_new(device, &options));
    tn_communicator_release(world);
    return done;
}

TEST(joining)
{
    sweep("joining the device's engine", "collectives = threads\n" OWN_ENGINE, "quad", joins,
          .reaches = "start make_id join ");
    sweep("joining the host's engine", HOST_ENGINE, "quad", joins, .is_unsealed = true,
          .reaches = "start make_id join ");
}

TEST(eager)
{
    sweep("eager, by the device's engine", OWN_ENGINE, "quad", calls_eagerly,
          .reaches = "message collective allocate ");
    sweep("eager, by the host's engine", HOST_ENGINE, "quad", calls_eagerly, .is_unsealed = true,
          .reaches = "message collective upload download ");
}

TEST(recorded)
{
    sweep("recorded, by the device's engine", OWN_ENGINE, "quad", calls_in_a_program,
          .reaches = "message collective allocate ");
    sweep("recorded, by the host's engine", HOST_ENGINE, "quad", calls_in_a_program,
          .is_unsealed = true, .reaches = "message collective upload download ");
}

int main(void)
{
    pthread_barrier_init(&meeting, NULL, RANKS);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(joining),
        cmocka_unit_test(eager),
        cmocka_unit_test(recorded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
