/* Which nodes touch each value of a graph. Nodes go by their places in its list. */
#ifndef GRAPH_USAGE_H
#define GRAPH_USAGE_H

#include "graph/ir/graph.h"

enum { NO_NODE = -1 };

typedef struct value_usage {
    int32_t first, last; /* of those that read or write it */
    int32_t producer;    /* the one that makes all of it */
    int32_t last_change; /* the last one that writes to it in place */
    int32_t read_count;  /* of views */
} value_usage;

/* One for each value, with NO_NODE where there is no such node. The caller frees it. NULL on
 * failure. */
value_usage *graph_usage(const tn_graph *graph);

#endif
