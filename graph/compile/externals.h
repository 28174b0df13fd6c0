/* The tensors from outside that a program reads and writes: its constants and its state. */
#ifndef GRAPH_EXTERNALS_H
#define GRAPH_EXTERNALS_H

#include "graph/program.h"

/* Refuses written state that overlaps other state or a constant, and fills the program's lists of
 * tensors. The graph has no dead nodes, and nothing was folded yet. */
tn_status externals_settle(tn_program *program);

/* Whether a tensor has its storage in common with one of a program's constants, or of the state
 * that it writes. */
bool externals_share_storage(const kept_tensors *list, tn_tensor *tensor);

#endif
