#include "base/arena.h"
#include "base/message.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_BYTES = 64 << 10 };

struct arena_block {
    struct arena_block *next;
    max_align_t data[];
};

static char *new_block(arena *memory, size_t bytes)
{
    if (memory->limit && (bytes > memory->limit || memory->taken > memory->limit - bytes)) {
        tn_set_error(TN_ERR_FORMAT,
                     "the model's graph, apart from its weights, is past the limit of %zu MiB",
                     memory->limit >> 20);
        return NULL;
    }
    struct arena_block *block = bytes < SIZE_MAX / 2 ? calloc(1, sizeof *block + bytes) : NULL;
    if (!block) {
        (void)out_of_memory();
        return NULL;
    }
    block->next = memory->blocks;
    memory->blocks = block;
    memory->taken += bytes;
    return (char *)block->data;
}

void *arena_array(arena *memory, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) {
        bytes = SIZE_MAX;
    }
    if (bytes > BLOCK_BYTES / 4) {
        return new_block(memory, bytes);
    }
    bytes = (bytes + alignof(int64_t) - 1) / alignof(int64_t) * alignof(int64_t);
    if (!memory->next || bytes > memory->left) {
        char *block = new_block(memory, BLOCK_BYTES);
        if (!block) {
            return NULL;
        }
        memory->next = block;
        memory->left = BLOCK_BYTES;
    }
    memory->next += bytes;
    memory->left -= bytes;
    return memory->next - bytes;
}

char *arena_printf(arena *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *formatted = NULL;
    int length = vasprintf(&formatted, format, arguments);
    va_end(arguments);
    if (length < 0) {
        (void)out_of_memory();
        return NULL;
    }
    char *text = ARENA_NEW(memory, char, length + 1);
    if (text) {
        snprintf(text, (size_t)length + 1, "%s", formatted);
    }
    free(formatted);
    return text;
}

void arena_free(arena *memory)
{
    for (struct arena_block *block = memory->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *memory = (arena){0};
}
