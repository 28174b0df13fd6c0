/* The thread that watches a group, and ends it.
 *
 * A collective's kernel spins until its peers come, and the host may be blocked in the driver
 * behind it. So this thread keeps the timeout, asks the library for errors, and aborts the
 * communicator, which ends the kernel. It learns how far the stream is from the marks. It does not
 * ask the driver, since a thread that is blocked there can hold up other threads' calls.
 */
#ifndef GPU_COLLECTIVE_WATCHER_H
#define GPU_COLLECTIVE_WATCHER_H

#include "collective/group.h"

/* The seconds between its looks, while a call is unfinished. */
#define GPU_WATCH_PERIOD 0.005

/* Starts the watcher. From then on, only gpu_group_release frees the group. */
tn_status gpu_group_watch(gpu_group *group);

/* Ends the communicator. Unless the group has failed, its stream must be idle. When this returns,
 * `mark` is not read again. An abort may still be under way, and ends the kernels first. */
void gpu_group_end(gpu_group *group);

/* Frees an ended group, now or when its peers have ended theirs. */
void gpu_group_release(gpu_group *group);

/* True after fork, and once exit has begun. Groups are then left to the system. */
bool gpu_groups_are_abandoned(void);

/* Call it once the library has started, so that it comes before the library's own handlers. */
void gpu_stop_watchers_at_exit(void);

/* Seconds on a steady clock. */
double gpu_now(void);

/* The groups on one GPU, whichever runtime they belong to. */
typedef struct gpu_roster {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    gpu_group *groups;
} gpu_roster;

/* The rest need this lock, which the caller gives back. */
gpu_roster *gpu_lock_roster(const gpu_device *device);

/* Lets go of the lock until something changes, or the time has passed. */
void gpu_rest(gpu_roster *roster, double seconds);

/* A group is busy while it has unfinished calls. */
void gpu_group_set_busy(gpu_group *group, bool busy);

/* These note the first failure, for which the watcher aborts, so it is known before any kernel
 * ends. If a result is still to come, they spoil the device. */
void gpu_group_fail(gpu_group *group, tn_status status, const gpu_reason *why);
void gpu_group_fail_late(gpu_group *group);
void gpu_group_fail_with(gpu_group *group, int result);

/* The library's result for what it has in progress. */
int gpu_group_state(const gpu_group *group);

/* Takes note of the marks, the library's errors and the time. */
void gpu_group_examine(gpu_group *group);

#endif
