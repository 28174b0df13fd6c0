/* A stand-in for NVIDIA's and AMD's drivers and BLAS libraries, on which the unchanged plugins run
 * without a GPU. This is what a test can ask of it; docs/gpus.md says what it checks.
 *
 * What a real driver answers with an error code, it does too. What a real one would let pass, or
 * punish only now and then, ends the process with a line that starts "stand-in:".
 *
 *   TENON_SIM_DEVICES   devices of each vendor, up to 8 (default 2); they take the targets in turn
 *   TENON_SIM_MEMORY    bytes on each device (default 16 GiB)
 *   TENON_SIM_TARGETS   the devices' architectures, such as "sm_70 sm_90 gfx90a gfx1030"
 *   TENON_SIM_VERSION   what the drivers give as their version
 *   TENON_SIM_COUNTS    if it is set, the last line on stderr is "launched: G graphs, K kernels"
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

/* How many contexts are alive; and how many buffers and handles of every other kind. */
int64_t sim_live_contexts(void);
int64_t sim_live_objects(void);

#ifdef __cplusplus
}
#endif
#endif
