/* The ways in which a device can run a node. */
#ifndef GRAPH_ROUTES_H
#define GRAPH_ROUTES_H

#include "graph/ir/graph.h"

/* Whether the plugin may claim it. */
bool node_is_offered(const tn_graph *graph, const graph_node *node);

/* Whether it needs neither a group, a composition nor the host backend. A kernel that is a graph of
 * one node counts only with `graph_kernels`. */
bool node_has_own_route(tn_device *device, const graph_node *node, bool graph_kernels);

/* Whether eager code would run it without the host backend. */
bool node_runs_on_device(tn_device *device, const graph_node *node);

/* For a rewrite: records the node's composition, or gives TN_DECLINED if the device has none. */
tn_status node_expand(tn_graph *graph, const graph_node *node);

/* For a rewrite of an elementwise node that the plugin left, where the config forbids fallback. It
 * copies each input that is broadcast to the full shape, as eager code does, so that the node can
 * be offered again. It gives TN_DECLINED for any other node. */
tn_status node_expand_broadcasts(tn_graph *graph, graph_node *node);

#endif
