/* A loop that frees about as much as it allocates should find its pages still there, so nothing is
 * handed back until the buffers have shrunk by SLACK. */
#include "heap.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SLACK ((int64_t)4 << 20)

/* In bytes. Like the heap, they belong to the process. A race between threads can only make one
 * trim early or late. */
static _Atomic int64_t live;
static _Atomic int64_t peak;         /* of `live`, since the heap was last trimmed */
static _Atomic int64_t freed_in_row; /* since the last allocation */

void *cpu_heap_allocate(size_t bytes, size_t alignment)
{
    void *buffer = aligned_alloc(alignment, bytes);
    if (buffer) {
        const int64_t now = atomic_fetch_add(&live, (int64_t)bytes) + (int64_t)bytes;
        if (now > peak) {
            peak = now;
        }
        freed_in_row = 0;
    }
    return buffer;
}

/* Hands back the pages that lie wholly inside a buffer. This works with any allocator. */
static void drop_pages(char *buffer, size_t bytes)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), head = -(uintptr_t)buffer % page;
    if (bytes >= head + page) {
        (void)madvise(buffer + head, (bytes - head) / page * page, MADV_DONTNEED);
    }
}

/* Hands back the pages that neighbouring free blocks cover together. */
static void trim_heap(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void cpu_heap_free(void *buffer, size_t bytes)
{
    if (atomic_fetch_add(&freed_in_row, (int64_t)bytes) + (int64_t)bytes > SLACK) {
        drop_pages(buffer, bytes);
    }
    free(buffer);
    /* A trim visits the whole heap, so a larger heap has to shrink by more to get one. */
    const int64_t now = atomic_fetch_sub(&live, (int64_t)bytes) - (int64_t)bytes;
    if (peak - now > SLACK + now / 8) {
        peak = now;
        trim_heap();
    }
}
