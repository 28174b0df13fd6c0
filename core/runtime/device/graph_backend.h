/* What a plugin offers for whole subgraphs on one device. */
#ifndef CORE_GRAPH_BACKEND_H
#define CORE_GRAPH_BACKEND_H

#include <stdatomic.h>
#include <tenon/plugin_graph.h>

/* It is all zeros for a plugin that takes none. */
typedef struct graph_backend {
    tn_graph_backend table;
    tn_dtype_set dtypes[TN_OP_COUNT]; /* on which each op is offered; custom ops are TN_OP_NONE */
    uint32_t to_dtypes[TN_OP_COUNT][TN_DTYPE_COUNT]; /* for an op that converts or mixes dtypes */
    uint8_t precisions[TN_OP_COUNT][TN_DTYPE_COUNT]; /* the level that each such node needs */
    tn_precision wanted;                             /* the highest of them, offered or not */

    struct eager_groups *eager; /* NULL unless some kernel is a graph */
    _Atomic int64_t cache_room; /* what it may add to the compile cache before it trims that */
    atomic_bool cache_has_warned;
} graph_backend;

/* Copies and checks the plugin's table, and asks it which ops it may want. */
tn_status graph_backend_read(graph_backend *self, const tn_plugin *plugin, const tn_context *at);

/* The floor graph/ defines the rest. These are the services that tn_host points to. */
extern const tn_graph_services graph_services;

/* For each op and dtype that the plugin takes as a node and has no kernel for, adds a kernel that
 * runs the call as a graph of one node. */
tn_status graph_kernels_add(tn_device *device);

/* Releases what those kernels compiled. The device's stream is still open. */
void graph_kernels_close(tn_device *device);

#endif
