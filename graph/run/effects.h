/* What a run of a program with effects, such as collectives, does before and after its steps. */
#ifndef GRAPH_EFFECTS_H
#define GRAPH_EFFECTS_H

#include "graph/program.h"

static inline bool program_has_effects(const tn_program *program)
{
    return program->graph->effects.count > 0;
}

/* Fails if another thread is running the program. */
tn_status effects_begin(tn_program *program);

/* Returns `status`, which is the run's. After a failure it withdraws the next effect, so that
 * nobody waits for that. */
tn_status effects_end(tn_program *program, tn_status status);

#endif
