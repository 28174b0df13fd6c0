/* Recording an op that computes: one request becomes one node. */
#ifndef GRAPH_NODES_H
#define GRAPH_NODES_H

#include "graph/ir/graph.h"

/* The request's attributes as its node has them. It gives `room`, or NULL if there are none. */
const op_args *node_args_for(const op_request *request, op_args *room);

/* For a request that has passed its shape rule, and whose quantized input, if it has one, is in the
 * form that a kernel takes. It gives the request traced outputs. */
tn_status record_node(tn_graph *self, op_request *request);

/* The same for concat and stack. */
tn_status record_join(tn_graph *self, op_request *request);

#endif
