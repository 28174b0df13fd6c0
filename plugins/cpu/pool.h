/* The thread pool: a parallel loop that any thread may call, also in a forked child.
 *
 * pthreadpool (2021-05) does not fit. Its callers wait for every worker, and its workers spin for
 * 30 ms after each job, so an empty job took 3 ms when two threads had to share a core. It also
 * hangs after a fork. Here a caller waits only for the workers that have joined its job.
 */
#ifndef CPU_POOL_H
#define CPU_POOL_H

#include <stdbool.h>
#include <stdint.h>

#include "affinity.h"

#define CPU_MAX_THREADS 1024

typedef struct cpu_pool cpu_pool;

/* Does items [begin, end). No two calls that run at once for one loop have the same `worker`. */
typedef void (*cpu_task)(void *context, int64_t begin, int64_t end, int32_t worker);

/* `threads` counts the caller. None starts before the first loop that can use it. NULL means that
 * memory ran out. */
cpu_pool *cpu_pool_create(int32_t threads);
void cpu_pool_destroy(cpu_pool *pool);

/* May change the CPUs that a forked child has inherited. It runs on the thread that is about to
 * start the child's first pool thread. */
typedef void (*cpu_place_child)(void *context, cpu_mask *cpus);

/* The CPUs for the threads that start from now on, which would otherwise take the mask of the one
 * that starts them. */
void cpu_pool_place(cpu_pool *pool, const cpu_mask *cpus, cpu_place_child in_child, void *context);

int32_t cpu_pool_threads(const cpu_pool *pool);

/* One more than the highest `worker` that such a loop can pass: for sizing scratch memory. */
int32_t cpu_pool_width(const cpu_pool *pool, int64_t count, int64_t grain);

/* Runs `task` over [0, count), and returns when all of it is done. Each range starts at a multiple
 * of `grain`, the fewest items that are worth a hand-off (some 2 microseconds of work). How the
 * ranges are cut varies, so a result must not depend on it. While the pool has another loop, as it
 * does inside a task, the caller does all the work as worker 0. */
void cpu_parallel_for(cpu_pool *pool, int64_t count, int64_t grain, cpu_task task, void *context);

/* The same, for a loop of a few dozen microseconds at most if `brief`. Waking a thread costs about
 * as much, so such a loop wakes one only if it closely follows another. It is for
 * passes over memory, and orders its ranges so as to find what the last such pass left in the
 * cache. */
void cpu_parallel_for_brief(cpu_pool *pool, bool brief, int64_t count, int64_t grain, cpu_task task,
                            void *context);

#endif
