/* Backends that the key `isolate` names. The proxy in isolate/ stands in for their plugins, and
 * this is all that the core knows of it. */
#ifndef CORE_ISOLATION_H
#define CORE_ISOLATION_H

#include <tenon/device.h>
#include <tenon/plugin_graph.h>

struct internals;
struct workspace;

/* What the proxy does beyond a plugin's table. The devices are plain ones. */
typedef struct isolation {
    int64_t process; /* the helper's id */

    /* Scratch and attachments are in the helper, which keeps a ledger of all the memory. */
    void (*trim)(tn_device *device);
    void (*send_limits)(tn_device *device);
    void (*add_stats)(tn_device *device, tn_memory_stats *stats);

    /* Gives a buffer for the slot `free`, which is the helper's own mapping of those bytes. */
    tn_status (*map_file)(tn_device *device, int descriptor, uint64_t offset, size_t bytes,
                          void **buffer);

    /* The slot `compile`, by way of the helper's own cache on disk. */
    tn_status (*compile)(const tn_context *at, const tn_subgraph *group, bool use_cache,
                         void **compiled, bool *from_cache);

    /* Runs as many steps from `*step` on as the helper can, and moves `*step` past them. A failure
     * or TN_DECLINED is that of the step which it has stopped at. */
    tn_status (*run_steps)(struct workspace *space, int32_t *step);
    void (*drop_steps)(struct workspace *space);
} isolation;

/* NULL until the proxy is loaded. It does tn_detach_helpers. */
extern tn_status (*_Atomic isolation_leave_file)(const char *path);

/* The private functions that the proxy and the helper call. isolate/internals.c defines it. */
extern const struct internals library_internals;

/* The proxy's one symbol, `tenon_isolate`. It starts the helper program in `folder`, and does for
 * the backend all that loading does: its table, its instance, its devices and its record. */
typedef tn_status isolation_entry(tn_backend *backend, const struct internals *table,
                                  const char *folder);

/* Whether the config isolates it. */
bool backend_is_isolated(const tn_backend *backend);

tn_status isolation_load(tn_backend *backend);

/* For an isolated backend, TN_ERR_UNSUPPORTED_OP. `what` completes "so it has no ...". */
tn_status isolation_refuse(const tn_backend *backend, const char *what);

#endif
