/* Running a device's kernels, and the services that a plugin has for them. */
#ifndef CORE_KERNELS_H
#define CORE_KERNELS_H

#include "runtime/device/device.h"

/* Attributes for a call that has none. */
extern const tn_attrs no_attrs;

/* A call, with what the core needs beside it. The caller sets the op, the attributes and the
 * operands. */
typedef struct kernel_call {
    tn_call call;
    tn_device *device;
    cache_entry *scratch;
} kernel_call;

/* TN_OK, TN_DECLINED or a failure. The caller has made sure that the device is not lost. */
tn_status kernel_run(tn_device *device, const kernel *chosen, kernel_call *frame);

/* The services add_kernel and scratch of tn_host. */
tn_status device_add_kernel(tn_device *device, const tn_kernel *offered);
tn_status device_scratch(const tn_call *call, size_t bytes, void **buffer);

#endif
