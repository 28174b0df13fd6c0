/* Giving each temporary value a buffer, which values that never live at the same time share.
 *
 * Each value starts at the start of its buffer. One large block with offsets could be a little
 * smaller, but kernels have always been given outputs that are buffers of their own. */
#ifndef GRAPH_MEMORY_PLAN_H
#define GRAPH_MEMORY_PLAN_H

#include "graph/program.h"

/* Fills buffer_of and buffer_bytes, for a program that has all of its steps. */
tn_status memory_plan_make(tn_program *program);

#endif
