/* Replaying a workspace's steps as one launch, on a device that can capture them.
 *
 * A device graph holds addresses, so the workspace keeps buffers for the inputs, the outputs and
 * the kernels' scratch too. The first run calls the kernels one by one, which starts whatever is
 * lazy and shows how much scratch they want. The second captures them.
 */
#ifndef GRAPH_DEVICE_GRAPH_H
#define GRAPH_DEVICE_GRAPH_H

#include "graph/run/workspace.h"

/* Gives a new workspace a device_graph, if its program can have one and would gain by it. */
tn_status device_graph_prepare(workspace *space);

/* Whether runs go through device_graph_run. */
bool device_graph_is_wanted(const workspace *space);

/* Runs the steps on the workspace's own buffers. It copies to and from the places that the inputs
 * and the outputs have. */
tn_status device_graph_run(workspace *space);

/* For a step that has turned out not to be one call of the plugin. */
void device_graph_give_up(workspace *space);

/* The device has synced. */
void device_graph_free(workspace *space);

#endif
