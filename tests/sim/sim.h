/* A stand-in for NVIDIA's and AMD's drivers and BLAS libraries, on which the unchanged plugins run
 * without a GPU. This is what a test can ask of it; docs/gpus.md says what it checks.
 *
 * What a real driver answers with an error code, it does too. What a real one would let pass, or
 * punish only now and then, ends the process with a line that starts "stand-in:".
 *
 *   TENON_SIM_DEVICES   devices of each vendor, up to 8 (default 2); they take the targets in turn
 *   TENON_SIM_MEMORY    bytes on each device (default 16 GiB)
 *   TENON_SIM_TARGETS   the devices' architectures, such as "sm_70 sm_90 gfx90a gfx1030"
 *   TENON_SIM_UUIDS     "none": AMD's cards have no id. "mig": NVIDIA's are parts of one card
 *   TENON_SIM_VERSION   what the drivers give as their version
 *   TENON_SIM_SHUFFLE   a seed for sim_shuffle, from the start
 *   TENON_SIM_COUNTS    if it is set, the last line on stderr is "launched: G graphs, K kernels"
 *
 * It also stands in for NCCL and RCCL:
 *
 *   TENON_SIM_NCCL_VERSION  what they give as their version, such as 21304
 *   TENON_SIM_NCCL_SILENT   if it is set, no rank learns that another is gone, as on one machine
 */
#ifndef SIM_H
#define SIM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes the `nth` call from now, counted from 1, return `code`. With a name, only calls of that
 * function count. Calls that give something back never fail. An `nth` of 0 calls it off. */
void sim_fail(const char *function, int64_t nth, int code);

/* Whether the failure that sim_fail asked for is still to come. */
int sim_failure_pending(void);

/* Calls `action` once, on the thread that next calls `function`, just before that returns. */
void sim_after(const char *function, void (*action)(void *), void *argument);

/* Makes every later call that starts a driver take this long, as a real one's does. */
void sim_start_slowly(int milliseconds);

/* How often a function was called, or with NULL any. */
int64_t sim_calls(const char *function);

/* How many graphs were launched; and how many kernels and BLAS products, outside any graph. */
int64_t sim_graph_launches(void);
int64_t sim_kernel_launches(void);

/* Work runs only when something waits for it. With a seed other than 0, streams also run ahead of
 * each other at random, as far as their waits allow. */
void sim_shuffle(uint64_t seed);

/* While it is on, a stream's wait for an event does nothing. A test shows by it that it can fail.
 */
void sim_drop_waits(int dropping);

/* Simulated time. A kernel or a product takes 1 ms, and a copy 10 us and 1 ns for each byte. The
 * host's clock moves only when it waits, or learns that work is done. */
enum { SIM_KERNEL_NANOSECONDS = 1000000, SIM_COPY_NANOSECONDS = 10000 };
int64_t sim_nanoseconds(void);

/* How often the host made a call that waits for a device: a sync, a free, or a synchronous copy. */
int64_t sim_host_waits(void);

/* Of the copies that were queued between these two calls, how many ran while such a kernel did. */
typedef struct sim_overlaps {
    int64_t uploads, downloads;
} sim_overlaps;
void sim_begin_timeline(void);
sim_overlaps sim_end_timeline(void);

/* How many contexts are alive; and how many buffers and handles of every other kind. */
int64_t sim_live_contexts(void);
int64_t sim_live_objects(void);

#ifdef __cplusplus
}
#endif
#endif
