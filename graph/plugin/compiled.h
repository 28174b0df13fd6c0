/* Having a plugin compile one group, or load it from the cache on disk. */
#ifndef GRAPH_COMPILED_H
#define GRAPH_COMPILED_H

#include "runtime/device/device.h"

typedef struct compiled_group {
    void *handle; /* the plugin's, for call->data */
    bool from_cache;
} compiled_group;

/* TN_OK, TN_DECLINED, or a failure that names the device. Only TN_OK leaves anything to release. */
tn_status group_compile(tn_device *device, const tn_subgraph *group, bool use_cache,
                        compiled_group *out);

/* The caller has synced. */
void group_release(tn_device *device, compiled_group *group);

#endif
