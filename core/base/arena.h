/* Small allocations that are all freed together. */
#ifndef CORE_ARENA_H
#define CORE_ARENA_H

#include <tenon/base.h>

/* Start with {0}. One thread at a time may use it. */
typedef struct arena {
    struct arena_block *blocks;
} arena;

/* Each gives NULL after recording TN_ERR_OUT_OF_MEMORY. */
void *arena_zeroed(arena *memory, size_t bytes);
char *arena_copy(arena *memory, const char *text);
char *arena_printf(arena *memory, const char *format, ...) TN_PRINTF(2);

void arena_free(arena *memory);

#endif
