/* The tensors from outside that a program reads and writes: its constants and its state. */
#ifndef GRAPH_EXTERNALS_H
#define GRAPH_EXTERNALS_H

#include "graph/program.h"

/* Refuses written state that overlaps other state or a constant, and fills the program's lists of
 * tensors. The graph has no dead nodes, and nothing was folded yet. */
tn_status externals_settle(tn_program *program);

/* tensors_may_overlap, except that two buffers of a device whose handles are not addresses count as
 * apart. Otherwise no wrapped buffer could ever be state. */
bool externals_overlap(const tn_tensor *a, const tn_tensor *b);

#endif
