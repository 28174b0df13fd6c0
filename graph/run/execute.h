/* Running the steps of a program whose workspace has its inputs and outputs in place. */
#ifndef GRAPH_EXECUTE_H
#define GRAPH_EXECUTE_H

#include "graph/run/workspace.h"

/* What a layer wraps. */
typedef struct program_call {
    workspace *space;
    const program_step *step; /* a group of the plugin or of the host, or NULL for a whole run */
    int32_t layers_passed;
} program_call;

/* Runs every step, through the device's layers. */
tn_status steps_execute(workspace *space);

/* From a layer: runs the rest of the layers, and then the steps. */
tn_status program_continue(program_call *call);

#endif
