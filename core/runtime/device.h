/* An open device. */
#ifndef CORE_DEVICE_H
#define CORE_DEVICE_H

#include "runtime/backend.h"

#include <tenon/device.h>

/* Opens device number `index` of a loaded backend, with its stream and its kernels. The strings in
 * `desc` must outlive it. NULL on failure. */
tn_device *device_open(tn_backend *backend, int32_t index, const tn_device_desc *desc);

/* For a runtime that its last user has released: frees the cached buffers, and caches no more. Each
 * of them drops a reference to the runtime, so the caller must hold one. */
void device_close_cache(tn_device *device);

/* Closes a device that has no storage left. */
void device_close(tn_device *device);

/* The services add_kernel and scratch of tn_host. */
tn_status device_add_kernel(tn_device *device, const tn_kernel *kernel);
tn_status device_scratch(const tn_call *call, size_t bytes, void **buffer);

#endif
