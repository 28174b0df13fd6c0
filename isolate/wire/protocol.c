#include "isolate/wire/protocol.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>

enum { MAPPED_BYTES = CONTROL_BYTES + 2 * RING_BYTES };

static bool map_at(char *address, size_t bytes, int descriptor, off_t offset)
{
    return mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor,
                offset) == address;
}

bool shared_memory_map(shared_memory *self, int descriptor)
{
    char *start = mmap(NULL, MAPPED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) { /* NOLINT(performance-no-int-to-ptr): the C library's constant */
        return false;
    }
    char *ring = start + CONTROL_BYTES;
    if (!map_at(start, CONTROL_BYTES + RING_BYTES, descriptor, 0) ||
        !map_at(ring + RING_BYTES, RING_BYTES, descriptor, CONTROL_BYTES) ||
        madvise(start, MAPPED_BYTES, MADV_DONTFORK) != 0) {
        int error = errno;
        munmap(start, MAPPED_BYTES);
        errno = error;
        return false;
    }
    *self = (shared_memory){(control *)start, ring};
    return true;
}

void shared_memory_unmap(shared_memory *self)
{
    if (self->control) {
        munmap(self->control, MAPPED_BYTES);
    }
    *self = (shared_memory){0};
}

int64_t nanoseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

bool changes_within(_Atomic uint64_t *word, uint64_t value, int64_t nanoseconds,
                    const atomic_int *others_cpu)
{
    int64_t deadline = nanoseconds_now() + nanoseconds;
    while (*word == value && *others_cpu != sched_getcpu() && nanoseconds_now() < deadline) {
        /* Each look takes the cache line from its writer, so the looks are spaced out. */
        for (int i = 0; i < 16; i++) {
#if defined(__x86_64__)
            __builtin_ia32_pause();
#elif defined(__aarch64__)
            __asm__ volatile("yield");
#endif
        }
    }
    return *word != value;
}
