/* One [backend.*] section, and the plugin instance that serves it. */
#ifndef CORE_BACKEND_H
#define CORE_BACKEND_H

#include "base/layer_table.h"

#include <tenon/backend.h>
#include <tenon/plugin.h>

struct tn_backend {
    tn_runtime *runtime;
    const char *name;
    tn_plugin plugin; /* the host's copy, in which no slot is NULL once it has loaded */
    void *instance;
    struct backend_loader *loader; /* its record and its devices */
    tn_backend *plain;             /* itself, or for a twin the backend that does its work */
    int32_t layer;                 /* that a twin is for */
    _Atomic(tn_backend *) twins[MAX_LAYERS];
    _Atomic(struct custom_op *) custom_ops;
};

struct device_slot;

/* The slot's device, opened if it was not yet. A bad [device.*] value is TN_ERR_CONFIG. */
tn_device *backend_open_device(tn_backend *backend, struct device_slot *slot);

void backend_close_caches(tn_backend *backend);
void backend_close(tn_backend *backend);

#endif
