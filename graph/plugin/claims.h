/* Offering a graph to a plugin, and collecting the groups that it claims. */
#ifndef GRAPH_CLAIMS_H
#define GRAPH_CLAIMS_H

#include "graph/plugin/grouping.h"
#include "runtime/device/device.h"

/* Adds the plugin's groups to `groups`, which has none yet. A faulty claim is TN_ERR_PLUGIN, except
 * that only grouping_schedule finds one that is not convex. */
tn_status claims_collect(tn_device *device, const tn_subgraph *offer, grouping *groups);

#endif
