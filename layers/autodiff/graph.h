/* The record of the ops that led to a tracked tensor. A node never changes once it is made, so any
 * thread may walk it. */
#ifndef LAYERS_GRAPH_H
#define LAYERS_GRAPH_H

#include "ops/request.h"
#include "tensor/version.h"

/* A tensor that a gradient needs, on the plain device, and its stamp from when the op ran. */
typedef struct saved_value {
    tn_tensor *tensor;
    tensor_stamp stamp;
} saved_value;

/* One operand of an op. The scalar of a scalar form has an edge too, which stays blank. */
typedef struct edge {
    struct node *source; /* NULL unless the operand is tracked */
    int32_t output;      /* which of the source's */
    tn_dtype dtype;      /* NONE for a scalar, or an optional input that is absent */
    bool narrowed;
    tn_device *device;
    tn_shape shape;
    saved_value saved;
} edge;

/* A leaf has no edges. */
typedef struct node {
    history base;
    int64_t depth; /* more than that of any source */
    tn_op op;
    tn_side side;
    const custom_op *custom;
    op_args *args; /* NULL for an op without attributes */
    struct node *next_dying;
    int32_t output_count, edge_count;
    saved_value outputs[TN_MAX_OUTPUTS];
    edge edges[];
} node;

static inline node *node_of(const tn_tensor *tensor)
{
    return (node *)tensor->history;
}

/* A blank node with one output and one reference, or NULL. */
node *node_new(tn_op op, int32_t edge_count);
node *node_retain(node *self);
void node_release(node *self);

/* Makes edge number `index` stand for `operand`. */
void node_connect(node *self, int32_t index, const tn_tensor *operand);

/* Makes an untracked handle output number `output` of the node. */
void node_track(node *self, int32_t output, tn_tensor *tensor);

tn_status value_save(saved_value *saved, const tn_tensor *tensor);

op_label node_label(const node *self);

#endif
