/* Dividing a graph's nodes into groups, so that each group can run as one step. All of this takes
 * time in proportion to the graph, and none of it recurses. */
#ifndef GRAPH_GROUPING_H
#define GRAPH_GROUPING_H

#include <tenon/plugin_graph.h>

enum { NO_GROUP = -1 };

typedef struct grouping {
    int32_t count;
    int32_t *group_of; /* for each node */
} grouping;

/* Writes the nodes to `order` so that each comes after those that it depends on, and the nodes of a
 * group stand together. It keeps the graph's own order where it can. If there is no such order,
 * some group is not convex, which is TN_ERR_PLUGIN. */
tn_status grouping_schedule(const grouping *self, const tn_subgraph *graph, int32_t *order);

/* Adds groups of the wanted nodes, as few as the other nodes and groups allow. */
tn_status grouping_add_largest(grouping *self, const tn_subgraph *graph, const bool *wanted);

/* Adds connected groups of the wanted nodes, which `rule->fuses` accepts. There are no others yet.
 */
tn_status grouping_add_fused(grouping *self, const tn_subgraph *graph, const bool *wanted,
                             const tn_claim_rule *rule);

#endif
