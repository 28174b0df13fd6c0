#include "base/arena.h"
#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

void *arena_zeroed(arena *memory, size_t bytes)
{
    struct arena_block *block = calloc(1, sizeof *block + bytes);
    if (!block) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "the host has no memory left for %zu bytes", bytes);
    }
    block->next = memory->blocks;
    memory->blocks = block;
    return block->data;
}

char *arena_copy(arena *memory, const char *text)
{
    return arena_printf(memory, "%s", text);
}

char *arena_printf(arena *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t bytes = length < 0 ? 1 : (size_t)length + 1;
    char *text = arena_zeroed(memory, bytes);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, bytes, format, arguments);
        va_end(arguments);
    }
    return text;
}

void arena_free(arena *memory)
{
    while (memory->blocks) {
        struct arena_block *block = memory->blocks;
        memory->blocks = block->next;
        free(block);
    }
}
