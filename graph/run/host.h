/* A step that falls back: its operands go to the host backend, and its results come back. */
#ifndef GRAPH_HOST_H
#define GRAPH_HOST_H

#include "graph/run/workspace.h"

tn_status host_step_run(workspace *space, const program_step *step);

#endif
