/* A node as a call of its op again, on handles of the caller's choice. */
#ifndef GRAPH_NODE_CALL_H
#define GRAPH_NODE_CALL_H

#include "graph/ir/graph.h"

/* Makes a new handle for a view of a value, in the current scope. NULL on failure. */
typedef struct handle_maker {
    tn_tensor *(*make)(void *context, const tn_view *view);
    void *context;
} handle_maker;

typedef struct node_call {
    op_request request;
    op_args args;
    const tn_tensor *few_inputs[TN_MAX_CUSTOM_INPUTS], **inputs;
    scope temporaries;
} node_call;

/* Fills the request, which has not passed its shape rule yet, and begins a scope. A fill is a call
 * of `full`. The caller closes it, even after a failure. */
tn_status node_call_open(node_call *call, tn_device *device, const graph_node *node,
                         handle_maker maker);
void node_call_close(node_call *call);

/* Runs the node as eager code would, through the device's layers, and writes its outputs. */
tn_status node_run_eagerly(tn_device *device, const graph_node *node, handle_maker maker);

/* A request without inputs that has what picks the node's kernel: its op, dtypes and attributes. */
void node_outline(op_request *request, tn_device *device, const graph_node *node);

/* A handle with a view's layout, on a value that starts at byte `start` of the storage's buffer. */
tn_tensor *view_handle(const tn_view *view, storage *on, size_t start);

/* Where a view starts in its buffer, in elements, if its value starts at byte `start`. */
static inline int64_t view_offset(const tn_operand *layout, size_t start)
{
    return start ? layout->offset + (int64_t)(start * 8 / (size_t)layout->bits) : layout->offset;
}

#endif
