/* Which CPUs the process may use. Linux has a mask for each thread and none for the process, and
 * the thread that happens to call may be pinned. */
#ifndef CPU_AFFINITY_H
#define CPU_AFFINITY_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

enum { CPU_MASK_BITS = 8192 };

typedef struct cpu_mask {
    cpu_set_t sets[CPU_MASK_BITS / CPU_SETSIZE];
} cpu_mask;

/* Gives the CPUs of the main thread and of the calling one, and those over which an OpenMP runtime
 * has been told to bind its threads. Returns their number, which is at least 1. For a sealed
 * runtime it leaves OpenMP out, of which it would learn from variables. */
int32_t cpu_process_mask(cpu_mask *mask, bool sealed);

/* `mask` is what cpu_process_mask gave before a fork. A child that has the affinity of the thread
 * that forked it keeps `mask`. One that has set another gets the CPUs of its main thread and of the
 * calling one. Returns whether that leaves one CPU where there were more. */
bool cpu_child_mask(cpu_mask *mask);

/* Whether the parent process or any thread of this one may run on a CPU outside `mask`. For a
 * sealed runtime it leaves the threads out, which only /proc lists. */
bool cpu_others_reach_beyond(const cpu_mask *mask, bool sealed);

/* Whether a launcher such as mpirun started this process. One binds its ranks on purpose. */
bool cpu_is_launched(void);

#endif
