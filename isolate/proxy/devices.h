/* Opening an isolated backend's devices, and taking the helper's notices about them. */
#ifndef ISOLATE_DEVICES_H
#define ISOLATE_DEVICES_H

#include "isolate/proxy/remote.h"

extern const channel_owner devices_as_owner;

/* The slots of tn_plugin and tn_graph_backend. */
tn_status remote_open_device(void *instance, int32_t index, void **device);
void remote_close_device(void *instance, void *device);
tn_status remote_list_kernels(const tn_context *at, tn_device *device);
uint32_t remote_dtype_usage(const tn_context *at, tn_dtype dtype);
tn_dtype_set remote_node_dtypes(const tn_context *at, tn_op op);
tn_dtype_set remote_node_to_dtypes(const tn_context *at, tn_op op, tn_dtype dtype);
tn_precision remote_node_precision(const tn_context *at, tn_op op, tn_dtype dtype);

#endif
