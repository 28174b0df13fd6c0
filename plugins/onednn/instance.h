/* The state of one [backend.*] section, and what every file of the plugin needs. */
#ifndef ONEDNN_INSTANCE_H
#define ONEDNN_INSTANCE_H

#include <oneapi/dnnl/dnnl.h>
#include <tenon/plugin.h>

extern const tn_host *onednn_host;

typedef struct onednn_instance {
    tn_backend *backend;
    dnnl_engine_t engine;
    int32_t threads;
} onednn_instance;

/* TN_OK for success. Otherwise it records what oneDNN could not do, as in "make a stream". */
tn_status onednn_status(dnnl_status_t status, const char *action);

#endif
