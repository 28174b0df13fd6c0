/* Replacing nodes by recording other ops in their place. */
#ifndef GRAPH_REWRITE_H
#define GRAPH_REWRITE_H

#include "graph/ir/graph.h"

/* Records what replaces the node at this place of the old list, or gives TN_DECLINED to keep it. It
 * runs in a scope of its own, and what it recorded before it declined is dropped. */
typedef tn_status (*rewrite_fn)(void *context, const node_list *old, int32_t place);

/* Goes through the nodes in order. `*changed` says whether any was replaced. */
tn_status graph_rewrite(tn_graph *graph, rewrite_fn rewrite, void *context, bool *changed);

/* A traced handle for a view, or for an absent one TN_NO_TENSOR. NULL on failure. */
const tn_tensor *rewrite_input(tn_graph *graph, const tn_view *view);

/* Makes `result`, which may be a NULL, an output of the node that is being replaced. */
tn_status rewrite_output(tn_graph *graph, const tn_view *output, const tn_tensor *result);

#endif
