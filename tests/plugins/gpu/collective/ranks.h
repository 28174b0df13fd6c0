/* Ranks as threads of one process, each on a GPU of its own. */
#ifndef TESTS_GPU_RANKS_H
#define TESTS_GPU_RANKS_H

#include <pthread.h>

#include "plugins/gpu/common.h"

#define ENGINE DRIVER("nccl", "rccl")
#define LIBRARY DRIVER("NCCL", "RCCL")

/* cmocka's assertions cannot fail on another thread, so these end the process. */
#define insist(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
#define insist_fails(failed, status, part)                                                         \
    (tn_clear_error(),                                                                             \
     insist((failed) && tn_last_status() == (status) && strstr(tn_last_error(), part)))
_Noreturn void give_up(const char *file, int line, const char *condition);

typedef struct rank {
    tn_runtime *runtime;
    tn_device *device;
    tn_communicator_options options;
    tn_communicator *world;
    int32_t number, count;
    int group; /* which of the groups it is in */
    pthread_barrier_t *barrier;
    void (*body)(struct rank *);
} rank;

typedef struct plan {
    int groups, ranks; /* so many groups of so many ranks each */
    double timeout;
    bool joins_itself; /* else `body` is given `world` */
    void (*body)(rank *);
} plan;

/* Runs the ranks, each in a scope. One thread then releases them all, and nothing may be left. */
void run_ranks(plan wanted);

/* Waits for the other threads of the rank's group, without Tenon. */
void meet(const rank *self);

/* `factor` times 0, 1, 2 ... */
tn_tensor *scaled(tn_device *device, int64_t count, float factor);

/* A program whose result is 2 * all_reduce(x + x), for an x of `count` elements; and a run of it.
 */
tn_program *summing_program(const rank *self, int64_t count);
tn_tensor *run_on(tn_program *program, const tn_tensor *input);

#endif
