/* A driver's free waits for the device, and for those that map its memory. If one of them runs a
 * collective that waits for the freeing thread, neither ever goes on. So frees are put off while
 * any collective of the process is unfinished. */
#ifndef GPU_COLLECTIVE_FREES_H
#define GPU_COLLECTIVE_FREES_H

#include "host/device.h"

/* Adds to the number of groups that have unfinished calls. */
void gpu_count_busy_groups(int change);

/* On an entered device. Frees device or pinned memory now, or else at a later call of either. */
void gpu_free_when_safe(gpu_device *device, void *address, bool pinned);

/* On an entered device. Frees what was put off, if that is safe or it `must`. False if nothing was
 * freed. */
bool gpu_free_postponed(gpu_device *device, bool must);

#endif
