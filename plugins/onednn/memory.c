#include "memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

tn_status onednn_allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    (void)at;
    const bool huge = request->bytes >= HUGE_PAGE;
    const size_t least = huge ? HUGE_PAGE : sizeof(void *);
    const size_t alignment = request->alignment > least ? request->alignment : least;
    if (posix_memalign(buffer, alignment, request->bytes) != 0) {
        return onednn_host->fail(
            TN_ERR_OUT_OF_MEMORY,
            "the system refused %zu bytes; release tensors or use smaller ones", request->bytes);
    }
    if (huge) {
        madvise(*buffer, request->bytes, MADV_HUGEPAGE); /* a wish: small pages work too */
    }
    return TN_OK;
}

void onednn_free(const tn_context *at, void *buffer, size_t bytes)
{
    (void)at;
    if (bytes >= HUGE_PAGE) { /* the C library's heap would keep these pages */
        madvise(buffer, bytes / HUGE_PAGE * HUGE_PAGE, MADV_DONTNEED);
    }
    free(buffer);
}

tn_status onednn_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                        size_t bytes)
{
    (void)at;
    memcpy((char *)buffer + offset, from, bytes);
    return TN_OK;
}

tn_status onednn_download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    return onednn_upload(at, to, 0, (char *)buffer + offset, bytes);
}

tn_status onednn_copy(const tn_context *to, void *to_buffer, size_t to_offset,
                      const tn_context *from, void *from_buffer, size_t from_offset, size_t bytes)
{
    (void)from;
    return onednn_upload(to, to_buffer, to_offset, (char *)from_buffer + from_offset, bytes);
}
