/* What the core calls when an op has a traced operand. */
#ifndef GRAPH_RECORDER_H
#define GRAPH_RECORDER_H

#include "graph/ir/graph.h"

/* An empty graph that records. NULL on failure. */
tn_graph *recording_graph_new(tn_device *device);

/* Counts one more op against the graph's limit, and fails if it records no more. */
tn_status graph_admit_op(tn_graph *self);

#endif
