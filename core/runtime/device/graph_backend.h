/* What a plugin offers for whole subgraphs on one device. */
#ifndef CORE_GRAPH_BACKEND_H
#define CORE_GRAPH_BACKEND_H

#include <tenon/plugin_graph.h>

/* It is all zeros for a plugin that takes none. */
typedef struct graph_backend {
    tn_graph_backend table;
    tn_dtype_set dtypes[TN_OP_COUNT]; /* on which each op is offered; custom ops are TN_OP_NONE */
} graph_backend;

/* Copies and checks the plugin's table, and asks it which ops it may want. */
tn_status graph_backend_read(graph_backend *self, const tn_plugin *plugin, const tn_context *at);

/* The services that tn_host points to. The floor graph/ defines them. */
extern const tn_graph_services graph_services;

#endif
