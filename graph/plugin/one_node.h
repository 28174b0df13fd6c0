/* A kernel's call, written as a group of one node. */
#ifndef GRAPH_ONE_NODE_H
#define GRAPH_ONE_NODE_H

#include "ops/plan.h"

#include <tenon/plugin_graph.h>

enum { ONE_NODE_OPERANDS = MAX_KERNEL_INPUTS + MAX_KERNEL_OUTPUTS };

/* It points into itself and into the call, so it is not copied, and lasts no longer than that. */
typedef struct one_node {
    tn_subgraph group;
    const tn_operand *operands[ONE_NODE_OPERANDS]; /* of a run: each value, with its buffer */

    tn_node node;
    const tn_node *node_list[1];
    tn_view views[ONE_NODE_OPERANDS]; /* the inputs, and then the outputs */
    const tn_view *view_list[ONE_NODE_OPERANDS];
    tn_operand view_layouts[ONE_NODE_OPERANDS];
    tn_value values[ONE_NODE_OPERANDS];
    const tn_value *value_list[ONE_NODE_OPERANDS];
    tn_operand value_layouts[ONE_NODE_OPERANDS], placed_values[ONE_NODE_OPERANDS];
} one_node;

/* `dtype` is that of the call's data. False if the call cannot keep the promises of a group. */
bool one_node_init(one_node *self, const tn_call *call, tn_dtype dtype);

#endif
