/* The order in which a graph's nodes run. */
#ifndef ONNX_MODEL_ORDER_H
#define ONNX_MODEL_ORDER_H

#include "model/model.h"

/* Fills the graph's nodes from `nodes`, which are in the file's order and keep it where they can.
 * It refuses a cycle, drops what no output needs, and says when each value is freed. */
tn_status order_nodes(tn_onnx_model *model, linked_graph *graph, linked_node *nodes, int32_t count);

#endif
