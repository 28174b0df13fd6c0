#include "buffers.h"

#include <stdlib.h>
#include <string.h>

typedef struct block {
    char *data; /* NULL while the block is free */
    size_t bytes;
} block;

/* Handles are far apart, so that one with an offset added to it names no buffer. */
#define FIRST_HANDLE UINT64_C(0x5a5a000000000000)
#define HANDLE_STEP (UINT64_C(1) << 26)

static block *block_of(const instance *npu, const void *buffer)
{
    uint64_t distance = (uintptr_t)buffer - FIRST_HANDLE;
    uint64_t index = distance / HANDLE_STEP;
    bool live = distance % HANDLE_STEP == 0 && index < npu->block_count && npu->blocks[index].data;
    return live ? &npu->blocks[index] : NULL;
}

static bool find_free_block(instance *npu)
{
    while (npu->first_free < npu->block_count && npu->blocks[npu->first_free].data) {
        npu->first_free++;
    }
    if (npu->first_free == npu->block_count) {
        size_t count = 2 * npu->block_count + 16;
        block *blocks = realloc(npu->blocks, count * sizeof *blocks);
        if (!blocks) {
            return false;
        }
        memset(blocks + npu->block_count, 0, (count - npu->block_count) * sizeof *blocks);
        npu->blocks = blocks;
        npu->block_count = count;
    }
    return true;
}

tn_status memory_allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    instance *npu = at->instance;
    char *data = request->bytes <= npu->memory_bytes ? malloc(request->bytes) : NULL;
    pthread_mutex_lock(&npu->lock);
    bool placed =
        data && request->bytes <= npu->memory_bytes - npu->bytes_in_use && find_free_block(npu);
    if (placed) {
        npu->bytes_in_use += request->bytes;
        npu->blocks[npu->first_free] = (block){data, request->bytes};
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is not to be an address */
        *buffer = (void *)(uintptr_t)(FIRST_HANDLE + npu->first_free * HANDLE_STEP);
    }
    pthread_mutex_unlock(&npu->lock);
    if (!placed) {
        free(data);
        return out_of_memory();
    }
    npu->state.allocations++;
    npu->state.buffers++;
    return TN_OK;
}

void memory_free(const tn_context *at, void *buffer, size_t bytes)
{
    instance *npu = at->instance;
    pthread_mutex_lock(&npu->lock);
    block *found = block_of(npu, buffer);
    bool known = found && found->bytes == bytes;
    if (known) {
        size_t index = (size_t)(found - npu->blocks);
        npu->first_free = index < npu->first_free ? index : npu->first_free;
        npu->bytes_in_use -= bytes;
        free(found->data);
        found->data = NULL;
        npu->state.buffers--;
    }
    pthread_mutex_unlock(&npu->lock);
    if (!known) {
        broken_promise(npu, "a buffer is freed once, with its size");
    }
}

char *memory_find(instance *npu, const void *buffer, size_t offset, size_t bytes)
{
    pthread_mutex_lock(&npu->lock);
    const block *found = block_of(npu, buffer);
    bool fits = found && offset <= found->bytes && bytes <= found->bytes - offset;
    char *data = fits ? found->data + offset : NULL;
    pthread_mutex_unlock(&npu->lock);
    return data;
}

size_t operand_bytes(const tn_operand *operand)
{
    return ((size_t)operand->count * (size_t)operand->bits + 7) / 8;
}

char *operand_find(instance *npu, const tn_operand *operand)
{
    return memory_find(npu, operand->buffer, (size_t)operand->offset * (size_t)operand->bits / 8,
                       operand_bytes(operand));
}

static tn_status move_bytes(instance *npu, void *to, const void *from, size_t bytes)
{
    if (!to || !from) {
        return broken_promise(npu, "a transfer stays within a live buffer");
    }
    memcpy(to, from, bytes);
    return TN_OK;
}

tn_status memory_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    instance *npu = at->instance;
    npu->state.uploads++;
    return move_bytes(npu, memory_find(npu, buffer, offset, bytes), from, bytes);
}

tn_status memory_download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    instance *npu = at->instance;
    npu->state.downloads++;
    return move_bytes(npu, to, memory_find(npu, buffer, offset, bytes), bytes);
}

tn_status memory_copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes)
{
    return move_bytes(to->instance, memory_find(to->instance, to_buffer, to_offset, bytes),
                      memory_find(from->instance, from_buffer, from_offset, bytes), bytes);
}
