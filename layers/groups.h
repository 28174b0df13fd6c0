/* What the layers say about a step of a program. */
#ifndef LAYERS_GROUPS_H
#define LAYERS_GROUPS_H

#include "graph/run/execute.h"

/* "mul+add+tanh". Of a long group it has the first ops and the last: "mul+add+...+sum (40 ops)". */
op_label group_label(const program_call *call);

/* Its place in the program's text, which counts from 1. */
static inline int32_t step_number(const program_call *call)
{
    return (int32_t)(call->step - call->space->program->steps.items) + 1;
}

#endif
