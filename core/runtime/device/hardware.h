/* One card or processor that a plugin has opened: what all of its streams and twins share. */
#ifndef CORE_HARDWARE_H
#define CORE_HARDWARE_H

#include "base/precision.h"
#include "base/refcount.h"
#include "runtime/device/graph_backend.h"
#include "runtime/device/kernel_table.h"
#include "runtime/memory/attachments.h"
#include "runtime/memory/ledger.h"

#include <tenon/plugin_stream.h>

enum { MAX_CUSTOM_OPS = 1024 }; /* of one backend */

/* How often each op did not run natively. Custom ops count together, as TN_OP_NONE. */
typedef struct route_counts {
    _Atomic uint64_t composed[TN_OP_COUNT], fallback[TN_OP_COUNT];
    _Atomic uint64_t guarded[TN_OP_COUNT];      /* how often a kernel ran under guards */
    _Atomic uint64_t at_level[PRECISION_COUNT]; /* calls that needed more than strict */
    _Atomic tn_dtype_set warned[TN_OP_COUNT + MAX_CUSTOM_OPS];
} route_counts;

typedef struct hardware {
    kernel_table kernels;
    tn_dtype_set stored; /* by the plugin */
    tn_dtype_set kept;   /* by the core alone, as plain bytes in the plugin's buffers */
    tn_dtype f32_as;     /* f16 or bf16 if a program's f32 is held as that, else NONE */
    bool lacks_f32;      /* it has f16 or bf16, and nothing wider to compute them in */
    atomic_bool has_saturated;
    uint32_t usages[TN_DTYPE_COUNT];
    tn_device_desc desc;
    const tn_plugin *plugin;
    tn_stream_backend streams; /* all zeros unless the plugin offers events */
    tn_device *first;          /* the plain device of its first stream, which leads to the others */
    const struct isolation *isolation; /* NULL unless the plugin runs in a helper process */
    bool helper_maps_files;            /* its buffers are addresses in that process */
    tn_context context;                /* without a stream */
    refcounted *owner; /* what closes it in the end; each storage holds a reference */

    _Atomic uint32_t policy; /* both dtypes in one word, so that no reader sees half */
    _Atomic(char *) lost_reason;
    memory_ledger ledger;
    attachment_set attachments;
    route_counts routes;
    graph_backend graphs;

    lock declarations_lock; /* guards this count, and the lists in its storages */
    int64_t declaration_count;

    lock order_lock; /* guards its marks, and what its storage and streams know of sharing */
    uint64_t mark_count;
} hardware;

static inline bool hardware_has_streams(const hardware *self)
{
    return self->streams.size != 0;
}

/* Opens device number `index` of a plugin's instance. It has no kernels or dtypes yet, since a
 * plugin lists those on a stream. The strings in `desc` must outlive it. NULL on failure. */
hardware *hardware_open(const tn_plugin *plugin, void *instance, int32_t index,
                        const tn_device_desc *desc, tn_precision precision, refcounted *owner);

/* Its streams are closed already. */
void hardware_close(hardware *self);

#endif
