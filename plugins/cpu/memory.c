#include "memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "blas/workspace.h"
#include "heap.h"
#include "instance.h"

#define HUGE_PAGE ((size_t)2 << 20)
#define COPY_GRAIN ((int64_t)256 << 10)

static size_t round_up(size_t value, size_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

/* The mapping starts on a huge page and ends on a small one, so its tail wastes nothing. */
static void *map_huge(size_t bytes, size_t alignment)
{
    if (bytes > SIZE_MAX / 2 || alignment > SIZE_MAX / 4) {
        return NULL;
    }
    size_t length = round_up(bytes, (size_t)sysconf(_SC_PAGESIZE));
    char *mapping =
        mmap(NULL, length + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) {
        return NULL;
    }
    size_t head = round_up((uintptr_t)mapping, alignment) - (uintptr_t)mapping;
    if (head > 0) {
        munmap(mapping, head);
    }
    munmap(mapping + head + length, alignment - head);
    madvise(mapping + head, length, MADV_HUGEPAGE); /* a wish: small pages work too */
    return mapping + head;
}

tn_status cpu_allocate(const tn_context *at, const tn_allocation *request, void **buffer)
{
    (void)at;
    size_t alignment = request->alignment;
    *buffer = request->bytes < HUGE_PAGE
                  ? cpu_heap_allocate(request->bytes, alignment)
                  : map_huge(request->bytes, alignment > HUGE_PAGE ? alignment : HUGE_PAGE);
    if (!*buffer) {
        return cpu_host->fail(TN_ERR_OUT_OF_MEMORY,
                              "the system refused %zu bytes; release tensors or use smaller ones",
                              request->bytes);
    }
    return TN_OK;
}

void cpu_free(const tn_context *at, void *buffer, size_t bytes)
{
    (void)at;
    if (bytes < HUGE_PAGE) {
        cpu_heap_free(buffer, bytes);
    } else {
        munmap(buffer, bytes);
    }
    /* The core frees a buffer only when it is trimming its cache, or is short of memory. */
    blas_workspaces_trim();
}

typedef struct transfer {
    char *to;
    const char *from;
} transfer;

static void copy_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    (void)worker;
    const transfer *job = context;
    memcpy(job->to + begin, job->from + begin, (size_t)(end - begin));
}

static tn_status copy_bytes(const tn_context *at, void *to, const void *from, size_t bytes)
{
    const cpu_instance *cpu = at->instance;
    cpu_parallel_for(cpu->pool, (int64_t)bytes, COPY_GRAIN, copy_range, &(transfer){to, from});
    return TN_OK;
}

tn_status cpu_upload(const tn_context *at, void *buffer, size_t offset, const void *from,
                     size_t bytes)
{
    return copy_bytes(at, (char *)buffer + offset, from, bytes);
}

tn_status cpu_download(const tn_context *at, void *buffer, size_t offset, void *to, size_t bytes)
{
    return copy_bytes(at, to, (char *)buffer + offset, bytes);
}

tn_status cpu_copy(const tn_context *to, void *to_buffer, size_t to_offset, const tn_context *from,
                   void *from_buffer, size_t from_offset, size_t bytes)
{
    (void)from;
    return cpu_upload(to, to_buffer, to_offset, (char *)from_buffer + from_offset, bytes);
}
