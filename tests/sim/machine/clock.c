/* Simulated time. It is worked out as work is queued, so it does not depend on when the work runs.
 * Streams run side by side, and the host takes no time unless it waits. */
#include <stdlib.h>

#include "machine/machine.h"

typedef struct span {
    struct span *next;
    int64_t start, end;
} span;

static int64_t host_time, waits;
static bool is_logging;
static span *spans[SIM_ACTIVITY_COUNT];

int64_t sim_schedule(int64_t free_from, sim_activity activity, size_t bytes)
{
    const int64_t start = free_from > host_time ? free_from : host_time;
    const int64_t end = start + (activity == SIM_COMPUTES ? SIM_KERNEL_NANOSECONDS
                                 : activity == SIM_IDLES  ? 0
                                                          : SIM_COPY_NANOSECONDS + (int64_t)bytes);
    if (is_logging && end > start) {
        span *added = sim_host_memory(sizeof *added);
        *added = (span){spans[activity], start, end};
        spans[activity] = added;
    }
    return end;
}

void sim_host_reaches(int64_t time, bool by_waiting)
{
    host_time = time > host_time ? time : host_time;
    waits += by_waiting;
}

int64_t sim_nanoseconds(void)
{
    return host_time;
}

int64_t sim_host_waits(void)
{
    return waits;
}

void sim_begin_timeline(void)
{
    is_logging = true;
}

static int64_t count_beside_kernels(const span *copies)
{
    int64_t count = 0;
    for (const span *copy = copies; copy; copy = copy->next) {
        const span *kernel = spans[SIM_COMPUTES];
        while (kernel && (kernel->end <= copy->start || copy->end <= kernel->start)) {
            kernel = kernel->next;
        }
        count += kernel != NULL;
    }
    return count;
}

sim_overlaps sim_end_timeline(void)
{
    const sim_overlaps found = {count_beside_kernels(spans[SIM_UPLOADS]),
                                count_beside_kernels(spans[SIM_DOWNLOADS])};
    for (int activity = 0; activity < SIM_ACTIVITY_COUNT; activity++) {
        for (span *gone; (gone = spans[activity]);) {
            spans[activity] = gone->next;
            free(gone);
        }
    }
    is_logging = false;
    return found;
}
