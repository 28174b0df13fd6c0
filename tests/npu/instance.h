/* What the parts of the NPU share. */
#ifndef NPU_INSTANCE_H
#define NPU_INSTANCE_H

#include "npu.h"

#include <pthread.h>

typedef struct instance {
    npu_state state;
    tn_backend *backend;
    bool is_narrow;
    size_t memory_bytes;
    pthread_mutex_t lock; /* of the blocks */
    size_t bytes_in_use;
    struct block *blocks;
    size_t block_count, first_free;
} instance;

static inline tn_dtype_set stored_dtypes(const instance *npu)
{
    return npu->is_narrow ? TN_DTYPE_BIT(TN_F16) | TN_DTYPE_BIT(TN_I8) | TN_DTYPE_BIT(TN_U8)
                          : TN_DTYPES_PLAIN;
}

extern const tn_host *host;
extern tn_graph_backend npu_table;

/* Counts a promise that the core broke, and gives TN_ERR_PLUGIN. */
tn_status broken_promise(instance *npu, const char *promise);

/* Returns that failure unless the condition holds. */
#define PROMISED(npu, condition)                                                                   \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            return broken_promise(npu, #condition);                                                \
        }                                                                                          \
    } while (0)

#define TRY(call)                                                                                  \
    do {                                                                                           \
        tn_status tried = (call);                                                                  \
        if (tried != TN_OK) {                                                                      \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

static inline tn_status out_of_memory(void)
{
    host->fail(TN_ERR_OUT_OF_MEMORY, "the NPU has no memory left");
    return TN_ERR_OUT_OF_MEMORY;
}

void wait_microseconds(int64_t count);

#endif
