/* Many small allocations that are all freed together. */
#ifndef ONNX_BASE_ARENA_H
#define ONNX_BASE_ARENA_H

#include <tenon/base.h>

/* Start with {0}. One thread at a time may use it. */
typedef struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t taken; /* from the system, in all */
    size_t limit; /* on `taken`, or 0 */
} arena;

/* Zeroed room for `count` things. Both give NULL after recording TN_ERR_OUT_OF_MEMORY, or
 * TN_ERR_FORMAT past the limit. */
void *arena_array(arena *memory, size_t count, size_t size);
char *arena_printf(arena *memory, const char *format, ...) TN_PRINTF(2);

#define ARENA_NEW(memory, type, count) ((type *)arena_array(memory, (size_t)(count), sizeof(type)))

void arena_free(arena *memory);

#endif
