/* Memory from the core: scratch, above all for a parallel loop, and attachments. */
#ifndef CPU_SCRATCH_H
#define CPU_SCRATCH_H

#include <tenon/plugin_contents.h>

#include "epilogue.h"

/* About the most that a kernel takes for each thread, unless it must see a longer line whole. */
enum { SCRATCH_BYTES = 4 << 20 };

static inline int64_t cpu_round_up(int64_t value, int64_t multiple)
{
    return cpu_ceil_div(value, multiple) * multiple;
}

static inline tn_status cpu_scratch(const tn_call *call, size_t bytes, void **buffer)
{
    return cpu_host->scratch(cpu_outer_call(call), bytes, buffer);
}

/* A host of ABI 1.0 keeps no attachments. */
static inline tn_status cpu_attach(const tn_call *call, const tn_attachment *wanted, void **buffer)
{
    *buffer = NULL;
    if (!TN_HAS_FIELD(cpu_host, tn_host, contents)) { /* NOLINT(bugprone-sizeof-expression) */
        return TN_OK;
    }
    return cpu_host->contents->attach(cpu_outer_call(call), wanted, buffer);
}

/* Room for `bytes` at `*scratch + worker * bytes`, for each worker that this loop can have. */
static inline tn_status scratch_per_worker(const tn_call *call, int64_t count, int64_t grain,
                                           int64_t bytes, char **scratch)
{
    size_t total;
    if (__builtin_mul_overflow(bytes, cpu_pool_width(cpu_pool_of(call), count, grain), &total)) {
        total = SIZE_MAX;
    }
    return cpu_scratch(call, total, (void **)scratch);
}

/* Gets that scratch, which `context` refers to, and runs the loop. */
static inline tn_status parallel_for_with_scratch(const tn_call *call, int64_t count, int64_t grain,
                                                  cpu_task task, void *context, int64_t bytes,
                                                  char **scratch)
{
    const tn_status status = scratch_per_worker(call, count, grain, bytes, scratch);
    if (status == TN_OK) {
        cpu_parallel_for(cpu_pool_of(call), count, grain, task, context);
    }
    return status;
}

#endif
