/* Reading the lists, values and tensors of ONNX Runtime's graphs. */
#ifndef ONNX_PROVIDER_VALUES_H
#define ONNX_PROVIDER_VALUES_H

#include "base/arena.h"
#include "provider/api.h"

/* ONNX Runtime lends a graph only for one call. All that is read is copied into `memory`, except
 * for the elements of tensors. */
typedef struct graph_reader {
    const OrtApi *api;
    arena *memory;
} graph_reader;

/* An item is NULL for an input or an output that is left out. Within one graph, a value has one
 * address. */
typedef struct ort_values {
    const OrtValueInfo **items;
    size_t count;
} ort_values;

typedef struct ort_nodes {
    const OrtNode **items;
    size_t count;
} ort_nodes;

typedef struct ort_subgraphs {
    const OrtGraph **items;
    const char **names; /* of the attributes that hold them */
    size_t count;
} ort_subgraphs;

/* A node reads its inputs, and after them the values that its subgraphs capture. */
typedef struct node_values {
    ort_values reads, outputs;
    size_t input_count;
} node_values;

tn_status list_node_values(const graph_reader *reader, const OrtNode *node, node_values *values);
tn_status list_subgraphs(const graph_reader *reader, const OrtNode *node, ort_subgraphs *list);

/* Each node comes after those whose outputs it reads. */
tn_status list_nodes(const graph_reader *reader, const OrtGraph *graph, ort_nodes *list);

typedef enum graph_part { GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_INITIALIZERS } graph_part;

tn_status list_graph_values(const graph_reader *reader, const OrtGraph *graph, graph_part part,
                            ort_values *list);

/* Puts the values in the order of their addresses, without repeats and NULLs. */
void make_value_set(ort_values *list);

/* The place of a value in such a set, or -1. */
ptrdiff_t find_value(const ort_values *set, const OrtValueInfo *value);

/* A copy of the name, which is "" for NULL. */
tn_status read_value_name(const graph_reader *reader, const OrtValueInfo *value, const char **name);

/* What ONNX Runtime has inferred of a value. A scalar has rank -1, as one without a shape has. */
tn_status translate_port(const graph_reader *reader, const OrtValueInfo *value, proto_port *port);

/* Fills all but the name. The elements are only lent. */
tn_status translate_tensor(const graph_reader *reader, const OrtValue *value, proto_tensor *tensor);

tn_status translate_initializer(const graph_reader *reader, const OrtValueInfo *value,
                                proto_tensor *tensor);

#endif
