/* Bugs in the memory functions. */
#include "planted.h"

#include <sys/mman.h>
#include <unistd.h>

enum { CHUNK = 1 << 20 };

static tn_status later_chunks_lose_offset(const tn_context *at, void *buffer, size_t offset,
                                          const void *from, size_t bytes)
{
    size_t first = bytes < CHUNK ? bytes : CHUNK;
    TRY(plain_plugin.upload(at, buffer, offset, from, first));
    return plain_plugin.upload(at, buffer, first, (const char *)from + first, bytes - first);
}

static tn_status drops_a_whole_last_chunk(const tn_context *at, void *buffer, size_t offset,
                                          void *to, size_t bytes)
{
    size_t chunk = (size_t)16 * CHUNK;
    return plain_plugin.download(at, buffer, offset, to, bytes % chunk ? bytes : bytes - chunk);
}

static tn_status copy_has_one_chunk(const tn_context *to, void *to_buffer, size_t to_offset,
                                    const tn_context *from, void *from_buffer, size_t from_offset,
                                    size_t bytes)
{
    size_t most = (size_t)8 * CHUNK;
    return plain_plugin.copy(to, to_buffer, to_offset, from, from_buffer, from_offset,
                             bytes < most ? bytes : most);
}

static tn_status peer_copy_loses_offset(const tn_context *to, void *to_buffer, size_t to_offset,
                                        const tn_context *from, void *from_buffer,
                                        size_t from_offset, size_t bytes)
{
    return plain_plugin.copy(to, to_buffer, to_offset, from, from_buffer,
                             to->index == from->index ? from_offset : 0, bytes);
}

static tn_status upload_offset_of_32_bits(const tn_context *at, void *buffer, size_t offset,
                                          const void *from, size_t bytes)
{
    return plain_plugin.upload(at, buffer, (uint32_t)offset, from, bytes);
}

static tn_status download_leaks_a_mapping(const tn_context *at, void *buffer, size_t offset,
                                          void *to, size_t bytes)
{
    (void)!mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return plain_plugin.download(at, buffer, offset, to, bytes);
}

static tn_status buffer_leaks_a_descriptor(const tn_context *at, const tn_allocation *request,
                                           void **buffer)
{
    (void)!dup(STDERR_FILENO);
    return plain_plugin.allocate(at, request, buffer);
}

/* clang-format off */
#define IN_SLOT(slot, name) {#name, .memory.slot = (name)}
/* clang-format on */

const bug memory_bugs[] = {
    IN_SLOT(upload, later_chunks_lose_offset),
    IN_SLOT(download, drops_a_whole_last_chunk),
    IN_SLOT(copy, copy_has_one_chunk),
    IN_SLOT(copy, peer_copy_loses_offset),
    IN_SLOT(upload, upload_offset_of_32_bits),
    IN_SLOT(download, download_leaks_a_mapping),
    IN_SLOT(allocate, buffer_leaks_a_descriptor),
    {0},
};
