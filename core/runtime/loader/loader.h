/* The state behind a runtime and its backends, for the files that load and choose them. */
#ifndef CORE_LOADER_H
#define CORE_LOADER_H

#include "base/lock.h"
#include "base/refcount.h"
#include "config/config.h"
#include "runtime/loader/backend.h"
#include "runtime/loader/exit_calls.h"
#include "runtime/loader/library.h"
#include "runtime/loader/options.h"
#include "runtime/runtime.h"

#include <stdatomic.h>

enum { MAX_DEVICES = 1024 };

typedef struct device_slot {
    struct device_slot *next;
    int32_t index;
    tn_device_desc desc;
    _Atomic(tn_device *) device; /* once it is open and has its settings */
    bool is_opening;
    tn_device *unsettled; /* while its [device.*] sections are applied */
    atomic_bool passed_over;
} device_slot;

/* The lock guards loading and the opening of devices. What loading writes can be read without it
 * once `state` has left TN_BACKEND_UNLOADED. */
struct backend_loader {
    const config_section *section;
    const char *library;
    int32_t priority;
    const char *cache_folder; /* the plugin's own, or NULL */

    lock lock;
    _Atomic(tn_backend_state) state;
    arena memory;
    load_progress progress;
    tn_status status; /* why loading stopped, with `reason` */
    const char *reason, *description;
    const char *refusal; /* why add_device or add_op refused one, in case the plugin goes on */
    bool users_mistake;  /* the plugin rejected a value of the config file */
    plugin_key *keys;    /* in the order of asking */
    device_slot *devices;
    int32_t key_count, device_count;

    exit_call exit_call;
    bool caches_closed;
    atomic_bool cache_has_warned;
    atomic_bool passed_over; /* the choice of a device has logged that */
};

struct tn_runtime {
    refcounted base;                   /* all that keep this memory */
    atomic_int users;                  /* the program's references, which share one of those */
    const struct internals *internals; /* how a helper process finds them; it stays in this place */
    __typeof__(library_open) *open_library; /* a helper process watches that */
    config settings;
    tn_log_level log_level;
    fallback_policy fallback;
    uint32_t layers;             /* the layer_bit of each that the key `layers` names */
    const op_layer *event_layer; /* the one of those that takes a plugin's events, or NULL */
    _Atomic(layer_state *) layer_states[MAX_LAYERS];
    tn_backend *backends; /* in the order that `auto` tries them */
    int32_t backend_count;
    _Atomic(tn_device *) chosen, host;
    _Atomic(struct custom_op *) defined_ops; /* by tn_define_op */
};

/* Makes the backends of its settings, which are loaded, and reads the keys of [tenon]. */
tn_status runtime_start(tn_runtime *runtime);

/* Sets up the backend of a section, without loading it. */
tn_status backend_init(tn_backend *backend, tn_runtime *runtime, const config_section *section);

/* Loads the plugin on first use. A failure stays on record, unless memory ran out. */
tn_status backend_load(tn_backend *backend);

/* Whether this thread is running the backend's `create` or `list_devices`. */
bool backend_is_loading(const tn_backend *backend);

#endif
