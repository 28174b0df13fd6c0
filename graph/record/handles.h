/* Between handles and a graph's views. */
#ifndef GRAPH_HANDLES_H
#define GRAPH_HANDLES_H

#include "graph/ir/graph.h"

/* Fails once the graph has been compiled or released. */
tn_status graph_check_open(const tn_graph *self);

/* A traced handle with this view, on a storage of its own. NULL on failure. */
tn_tensor *traced_new(tn_graph *self, tn_device *device, const tn_view *view, bool read_only);

/* The view for a tensor that is not quantized. An untraced one becomes a constant. */
tn_status traced_view(tn_graph *self, const tn_tensor *tensor, tn_view *view);

/* A traced handle for any tensor. An untraced one becomes a value of this kind, which is
 * VALUE_STATE or VALUE_CONSTANT. NULL on failure. */
tn_tensor *traced_lift(tn_graph *self, const tn_tensor *tensor, value_kind kind);

#endif
