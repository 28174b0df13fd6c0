/* Backends, and the record of how loading each one went. */
#ifndef TENON_BACKEND_H
#define TENON_BACKEND_H

#include <tenon/status.h>

TN_BEGIN_DECLS

typedef enum tn_backend_state {
    TN_BACKEND_NONE = 0,
    TN_BACKEND_UNLOADED = 1, /* nothing has needed it yet */
    TN_BACKEND_DISABLED = 2,
    TN_BACKEND_READY = 3,
    TN_BACKEND_NO_DEVICE = 4, /* the plugin works, and its hardware or driver is absent */
    TN_BACKEND_BROKEN = 5
} tn_backend_state;

/* The steps of loading, in order. */
typedef enum tn_load_stage {
    TN_STAGE_NONE = 0,
    TN_STAGE_CONFIG = 1,
    TN_STAGE_FIND = 2,
    TN_STAGE_LINK = 3,
    TN_STAGE_ENTRY = 4,
    TN_STAGE_TABLE = 5,
    TN_STAGE_CREATE = 6,
    TN_STAGE_LIST = 7,
    TN_STAGE_DONE = 8
} tn_load_stage;

typedef struct tn_backend_record {
    uint32_t size; /* set by the caller */
    tn_backend_state state;
    tn_load_stage stage; /* where loading stopped */
    int32_t priority;
    uint32_t abi; /* the plugin's, or 0 before its table was read */
    const char *name;
    const char *library;     /* the path that is opened, or "(linked in)" */
    const char *description; /* the plugin's own, or "" */
    const char *reason;      /* why loading stopped, or "" */
    const char *advice;      /* what to do about it, or "" */
    int32_t key_count;       /* how many keys of its own the plugin asked for while it loaded */
} tn_backend_record;

/* The configured backends, in the order that `auto` tries them. Reading a record loads nothing. */
TN_API int32_t tn_runtime_backend_count(const tn_runtime *runtime);
TN_API TN_MUST_USE tn_status tn_runtime_backend_record(tn_runtime *runtime, int32_t index,
                                                       tn_backend_record *record);

/* A key of a [backend.*] section that the plugin knows. Each text but the name may be NULL. */
typedef struct tn_backend_key {
    uint32_t size; /* set by the caller */
    const char *name;
    const char *value;         /* that the config gives it */
    const char *default_value; /* a value, or the plugin's words for what it does without one */
    const char *accepts;       /* as in "true or false" or "1 to 8" */
    const char *summary;
} tn_backend_key;

/* One of the `key_count` keys of a backend's record. A plugin tells its keys by reading them, so
 * call tn_runtime_backend first. One that fails to load still has those that it had come to. */
TN_API TN_MUST_USE tn_status tn_runtime_backend_key(tn_runtime *runtime, int32_t backend_index,
                                                    int32_t index, tn_backend_key *key);

/* The folders that were searched for drop-ins, in order. Past the last it is NULL, which is not a
 * failure. */
TN_API const char *tn_runtime_drop_in_folder(const tn_runtime *runtime, int32_t index);

/* The NAME of its [backend.NAME] section, its runtime, and how many devices its plugin listed. */
TN_API const char *tn_backend_name(const tn_backend *backend);
TN_API tn_runtime *tn_backend_runtime(const tn_backend *backend);
TN_API int32_t tn_backend_device_count(const tn_backend *backend);

/* Device number `index`, opened if it was not yet. */
TN_API tn_device *tn_backend_device(tn_backend *backend, int32_t index);

/* What the plugin offers under a dotted name, or NULL with TN_ERR_UNSUPPORTED_OP. */
TN_API const void *tn_backend_extension(tn_backend *backend, const char *name);

TN_END_DECLS
#endif
