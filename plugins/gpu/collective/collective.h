/* The engine for collectives on NCCL or RCCL, and what the rest of the plugin owes it. */
#ifndef GPU_COLLECTIVE_H
#define GPU_COLLECTIVE_H

#include <tenon/plugin_collective.h>

#include "host/device.h"
#include "host/library.h"

/* The vendor's folder defines this. */
typedef struct gpu_collectives_vendor {
    const char *engine, *library; /* "nccl", "NCCL" */
    const char *const *paths;     /* where to look, ending with NULL */
    /* Optional. False, with the reason, if the library cannot work with the plugin's driver. */
    bool (*fits)(void *library, gpu_reason *why);
} gpu_collectives_vendor;

extern const gpu_collectives_vendor gpu_this_collectives;

/* Its name is set when the plugin loads. */
extern tn_collective_engine gpu_collective_engine;

/* Comes after every wait for the device, on an entered device, and passes on the wait's status. The
 * kernel of an aborted collective ends as if it had succeeded, and nothing tells which buffers its
 * output has reached since. So from then on this fails, for every stream of the device. */
tn_status gpu_after_wait(gpu_device *device, tn_status status);

/* Comes before results leave a stream without the host's seeing them. If a collective of the device
 * may yet be aborted, it waits for the stream. */
tn_status gpu_settle_collectives(const tn_context *at);

/* Before the device closes: ends the groups that were left and still wait for their peers. */
void gpu_close_collectives(gpu_device *device);

#endif
