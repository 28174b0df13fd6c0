/* Deciding who runs each node: the plugin as part of a group, the device by itself, or the host. */
#ifndef GRAPH_PARTITION_H
#define GRAPH_PARTITION_H

#include "graph/ir/graph.h"
#include "graph/plugin/grouping.h"

typedef struct partition {
    grouping groups;          /* the caller frees groups.group_of, even after a failure */
    int32_t first_host_group; /* those before it are the plugin's */
} partition;

/* Replaces by their compositions the nodes that the device cannot run otherwise. Then orders the
 * nodes so that those of a group stand together. The plugin is offered them if `offers`. */
tn_status graph_partition(tn_graph *graph, bool offers, partition *out);

#endif
