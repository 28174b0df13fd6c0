/* The memory of a group's internal values. */
#ifndef ONEDNN_ARENA_H
#define ONEDNN_ARENA_H

#include "compile/builder.h"

/* Places each region of the arena, so that those which are never needed together share memory. */
void arena_place(builder *b);

#endif
