/* An offer or a group as words. */
#ifndef ISOLATE_SUBGRAPHS_H
#define ISOLATE_SUBGRAPHS_H

#include "isolate/wire/operands.h"

void put_subgraph(writer *to, const tn_subgraph *graph);

/* It lies in `memory`, and borrows from the message. NULL for want of memory. */
const tn_subgraph *get_subgraph(reader *from, arena *memory);

#endif
