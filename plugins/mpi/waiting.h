/* How a thread waits for MPI, which makes progress only while it is polled. */
#ifndef MPI_WAITING_H
#define MPI_WAITING_H

#include <math.h>
#include <sched.h>
#include <time.h>

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Pauses between two polls. A short wait spins, and a long one leaves the CPU to others. A sleep
 * lasts a fiftieth of the wait so far, and a millisecond at most. */
static inline void pause_after(double waited)
{
    if (waited > 5e-3) {
        struct timespec sleep = {.tv_nsec = (long)(fmin(waited / 50, 1e-3) * 1e9)};
        nanosleep(&sleep, NULL);
    } else if (waited > 2e-5) {
        sched_yield();
    }
}

#endif
