/* Grouping the nodes that Tenon takes into as few partitions as make no cycle. This code is pure:
 * it knows a graph only as numbers. */
#ifndef ONNX_PROVIDER_PARTITION_H
#define ONNX_PROVIDER_PARTITION_H

#include <stdbool.h>
#include <stddef.h>

/* The other end of an edge, for an input or an output of the graph itself. */
#define OUTSIDE ((size_t)-1)

/* A value on its way from the node that makes it to one that reads it. */
typedef struct plan_edge {
    size_t from, to;
    bool cannot_cross; /* it cannot pass between ONNX Runtime and Tenon, as a sequence cannot */
} plan_edge;

typedef struct plan_node {
    bool taken;
    /* It only prepares an operand, as dequantizing does, and so goes where its readers go. */
    bool follows_readers;
    size_t stage;  /* the result: the taken nodes of one stage are a partition */
    size_t latest; /* for plan_partitions' own use */
} plan_node;

/* Each node comes after those that it reads from, and edges are in the order of `to`. */
typedef struct partition_plan {
    plan_node *nodes;
    plan_edge *edges;
    size_t node_count, edge_count;
} partition_plan;

/* Sets the stages, and clears `taken` for nodes that have to stay with ONNX Runtime after all. */
void plan_partitions(partition_plan *plan);

#endif
