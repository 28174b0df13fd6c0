/* What the core calls when an op has a traced operand. */
#ifndef GRAPH_RECORDER_H
#define GRAPH_RECORDER_H

#include "graph/ir/graph.h"

/* An empty graph that records. NULL on failure. */
tn_graph *recording_graph_new(tn_device *device);

#endif
