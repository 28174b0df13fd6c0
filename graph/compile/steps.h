/* Turning a partitioned graph into a program's steps. */
#ifndef GRAPH_STEPS_H
#define GRAPH_STEPS_H

#include "graph/compile/partition.h"
#include "graph/compile/subgraph.h"
#include "graph/program.h"

/* Adds all of them. */
tn_status steps_make(tn_program *program, const partition *parts);

/* Appends a step, with views that are all absent. It is good until the next is appended. NULL on
 * failure. */
program_step *step_add(tn_program *program, step_kind kind, int32_t first_node, int32_t input_count,
                       int32_t output_count);

/* The small constants that hold scalars for kernels that take no immediate, so that each is made
 * once. It starts as zeros, and the owner frees both members' memory. */
typedef struct scalar_buffers {
    LIST(tn_view) views; /* each with an immediate's layout, and its constant's number */
    hash_table table;
} scalar_buffers;

/* Adds the steps of a node that is in no group: its kernel's call, and the copies before that. */
tn_status steps_add_node(tn_program *program, int32_t place, scalar_buffers *scalars);

/* Adds the step of nodes that fall back, which `group` shows, or refuses as the config says. */
tn_status steps_add_host(tn_program *program, int32_t first, const subgraph *group);

#endif
