/* A run of a graph's nodes as a plugin sees it. */
#ifndef GRAPH_SUBGRAPH_H
#define GRAPH_SUBGRAPH_H

#include "graph/ir/usage.h"

/* Makes subgraphs of one graph, which does not change meanwhile. Each takes time in proportion to
 * its own size. */
typedef struct subgraph_maker {
    const tn_graph *graph;
    value_usage *usage;
    int32_t *local_of; /* for each value of the graph; TN_NO_VALUE between two calls */
    bool hides_empty_views;
} subgraph_maker;

typedef struct subgraph {
    tn_subgraph shown;
    int32_t *values; /* the graph's number for each of its own */
    arena memory;
} subgraph;

tn_status subgraph_maker_open(subgraph_maker *self, const tn_graph *graph);
void subgraph_maker_close(subgraph_maker *self);

/* The `count` nodes from `first` on. The caller frees it, even after a failure. */
tn_status subgraph_make(const subgraph_maker *maker, int32_t first, int32_t count, subgraph *out);

/* All the nodes, as an offer. */
tn_status subgraph_make_offer(const tn_graph *graph, subgraph *out);

void subgraph_free(subgraph *self);

#endif
