/* An open device. */
#ifndef CORE_DEVICE_H
#define CORE_DEVICE_H

#include "runtime/device/custom_ops.h"
#include "runtime/device/kernels.h"
#include "runtime/loader/backend.h"
#include "runtime/memory/cache.h"

#include <tenon/device.h>

/* A device's flags are these, and the layer_bit of each layer that it has. */
enum { DEVICE_LOST = 1 << MAX_LAYERS, DEVICE_FAILED = 2 << MAX_LAYERS };

/* Bytes from the plugin's allocate, in use and cached alike. */
typedef struct memory_ledger {
    _Atomic uint64_t held, peak, peak_in_use, limit, allocations;
} memory_ledger;

/* How often each op did not run natively. Custom ops count together, as TN_OP_NONE. */
typedef struct route_counts {
    _Atomic uint64_t composed[TN_OP_COUNT], fallback[TN_OP_COUNT];
    _Atomic tn_dtype_set warned[TN_OP_COUNT + MAX_CUSTOM_OPS];
} route_counts;

struct tn_device {
    atomic_uint flags;
    tn_device *plain; /* itself, or for a twin the device that does its work */
    _Atomic(tn_device *) twins[MAX_LAYERS];
    tn_context context;
    const tn_plugin *plugin;
    tn_backend *backend;
    tn_runtime *runtime;
    char *name;
    tn_device_desc desc;
    tn_dtype_set stored;
    uint32_t usages[TN_DTYPE_COUNT];
    _Atomic uint32_t policy; /* both dtypes in one word, so that no reader sees half */
    kernel_table kernels;
    route_counts routes;
    memory_ledger ledger;
    _Atomic(char *) lost_reason;
    _Atomic(struct queued_failure *) unreported;
    cache cache;
};

/* Opens device number `index` of a loaded backend, with its stream and its kernels. The strings in
 * `desc` must outlive it. NULL on failure. */
tn_device *device_open(tn_backend *backend, int32_t index, const tn_device_desc *desc);

/* For a runtime that its last user has released: frees the cached buffers, and caches no more. Each
 * of them drops a reference to the runtime, so the caller must hold one. */
void device_close_cache(tn_device *device);

/* Closes a device that has no storage left. */
void device_close(tn_device *device);

/* The services add_kernel and scratch of tn_host. */
tn_status device_add_kernel(tn_device *device, const tn_kernel *offered);
tn_status device_scratch(const tn_call *call, size_t bytes, void **buffer);

/* 0 when an op can go straight to its kernel. */
static inline unsigned device_flags(const tn_device *device)
{
    return atomic_load_explicit(&device->flags, memory_order_relaxed);
}

static inline bool device_is_lost(const tn_device *device)
{
    return device_flags(device) & DEVICE_LOST;
}

/* As plugin_failure, and names the device and remembers if it is lost. */
tn_status device_failure(tn_device *device, tn_status status, uint32_t serial) COLD;

/* TN_OK, unless the device is lost or has a failure that nobody has been told of yet. */
tn_status device_check(tn_device *device);

/* Syncs for a caller that cannot fail. A failure is kept for the next device_check. */
void device_sync_quietly(tn_device *device);

/* Frees what the three functions above remember. */
void device_forget_failures(tn_device *device);

/* TN_OK if the device can hold the dtype, which may be any number. */
tn_status device_check_storage(const tn_device *device, tn_dtype dtype);

#endif
