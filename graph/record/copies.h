/* Recording the ops that only move elements, all of which become nodes of assign or concat. */
#ifndef GRAPH_COPIES_H
#define GRAPH_COPIES_H

#include "graph/ir/graph.h"

/* Adds a value of this kind that holds a row-major copy of `from`. `to` may be `from`. */
tn_status record_copy(tn_graph *self, const tn_view *from, value_kind kind, tn_view *to);

/* Writes a scalar to every element of a view. */
tn_status record_fill(tn_graph *self, const tn_view *to, tn_scalar value, bool in_place);

/* Writes `from`, broadcast, through `to`, as if it had been read first. */
tn_status record_assign(tn_graph *self, const tn_view *to, tn_view from);

/* If `input` may overlap `written`, makes it a view of a copy. */
tn_status record_copy_if_overlapping(tn_graph *self, tn_view *input, const tn_view *written);

/* Writes `x` and its borders to the new value `to`. */
tn_status record_pad(tn_graph *self, const tn_view *to, const tn_view *x, const op_args *args);

/* Writes each input of a node of concat to its place in the output. */
tn_status record_parts(tn_graph *self, const graph_node *concat);

#endif
