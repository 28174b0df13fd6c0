/* A model whose names are resolved. Each value has one number in the whole model, so a subgraph
 * reads an outer value as it reads its own. A call of a function is a node with a subgraph, which
 * is that call's own copy of the body. */
#ifndef ONNX_MODEL_LINKED_H
#define ONNX_MODEL_LINKED_H

#include "ops/mapping.h"

#include <stdatomic.h>

#define NO_VALUE (-1)
#define NO_NODE (-1)
#define MAX_SUBGRAPHS 2

typedef struct value_list {
    int32_t *ids;
    int32_t count;
} value_list;

typedef struct linked_node {
    const proto_node *proto;
    const op_mapping *mapping;         /* NULL if Tenon lacks the op */
    const proto_attribute *attributes; /* with a function's references filled in */
    int32_t attribute_count;
    int32_t opset;
    value_list inputs, outputs; /* NO_VALUE for one that is left out */
    value_list reads;           /* the values of its own graph that it or its subgraphs read */
    value_list frees;           /* those that nothing needs after it */
    struct linked_graph *subgraphs[MAX_SUBGRAPHS]; /* in the order of the mapping's rules */
    tn_tensor *_Atomic derived[MAX_DERIVED];
    bool folded; /* its results are among the model's constants */
} linked_node;

typedef struct linked_graph {
    const proto_graph *proto;
    linked_node **nodes; /* those that its outputs need, in an order in which they can run */
    int32_t node_count, depth;
    value_list inputs, outputs;
} linked_graph;

typedef struct linked_value {
    const char *name;
    const proto_tensor *initializer; /* or NULL */
    int32_t depth;                   /* of its graph */
    int32_t producer;                /* its node's place in the file's graph, or NO_NODE */
    int32_t mark;                    /* for whichever pass is running */
    bool is_input;
} linked_value;

#endif
