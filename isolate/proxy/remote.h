/* What the proxy knows of a backend that runs in a helper. To the core it is a plugin with the same
 * devices, kernels, custom ops and groups, so that routes, layers and fallback work as ever.
 *
 * A call waits for its result the first time that its kernel sees those shapes and attributes. So
 * the core hears of TN_DECLINED or of a failure from that same call. Later ones are only posted.
 */
#ifndef ISOLATE_REMOTE_H
#define ISOLATE_REMOTE_H

#include "isolate/internals.h"
#include "isolate/proxy/channel.h"

/* A kernel, a custom op or a group. */
typedef struct callee {
    callee_kind kind;
    uint64_t token;    /* its number, or for a group a token */
    uint64_t identity; /* no other callee of its device has had it */
    bool always_waits; /* its result depends on more than shapes and attributes */
    bool writes_inputs;
} callee;

enum { SIGNATURE_WAYS = 4, SIGNATURE_SETS = 1024, SPARE_BYTES = 4096 };

/* Small buffers of one size that the helper has allocated in advance. */
typedef struct spares {
    void **buffers;
    int32_t count;
    int32_t streak; /* of allocations without a free */
} spares;

/* The channel's lock guards all that changes. */
typedef struct remote_device {
    struct remote_backend *backend;
    channel *channel;
    int32_t index;
    tn_device *device; /* NULL until it lists its kernels */
    device_facts facts;
    tn_kernel *listed; /* as the plugin listed them */
    callee *kernels;
    uint64_t last_identity;

    tn_status queued_status; /* of a posted request, for the next sync or download to report */
    char *queued_text;

    uint64_t epoch; /* a new one forgets which calls may be posted */
    uint64_t signatures[SIGNATURE_SETS][SIGNATURE_WAYS];
    spares spares[SPARE_BYTES / CLASS_GRAIN];
} remote_device;

typedef struct remote_op {
    callee callee; /* first, since it is the op's `data` for both of its functions */
    struct remote_backend *backend;
} remote_op;

typedef struct remote_backend {
    channel channel; /* first, so that it leads to the rest */
    tn_backend *backend;
    isolation hooks;
    tn_graph_backend graphs;
    remote_device **devices; /* for each index; NULL unless it is open */
} remote_backend;

static inline remote_device *remote_of(const tn_context *at)
{
    return at->device;
}

static inline writer *remote_begin(remote_device *on, request_kind kind)
{
    return channel_begin(on->channel, kind, on->index);
}

static inline tn_status out_of_memory(void)
{
    return tn_set_error(TN_ERR_OUT_OF_MEMORY, "no host memory is left for an isolated backend");
}

#endif
