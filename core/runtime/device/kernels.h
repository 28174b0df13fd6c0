/* Running a device's kernels, and the services that a plugin has for them. */
#ifndef CORE_KERNELS_H
#define CORE_KERNELS_H

#include "runtime/device/device.h"

/* Attributes for a call that has none. */
extern const tn_attrs no_attrs;

/* What the services of tn_host need to know about a call, beyond its operands. */
typedef struct call_origin {
    /* The storage behind those inputs whose contents may be known, in any order. */
    struct storage *const *sources;
    int32_t source_count;
    bool repeats; /* it is a step of a program, and the sources are that program's constants */
    /* Optional: gives the call its scratch in place of the device's cache. */
    tn_status (*scratch)(struct call_origin *self, size_t bytes, void **buffer);
    /* Optional: sets the sources when they are first needed, which few eager calls do. */
    void (*list_sources)(struct call_origin *self);
} call_origin;

/* A call, with what the core needs beside it. The caller sets the op, the attributes, the operands
 * and the origin, which may be NULL. */
typedef struct kernel_call {
    tn_call call;
    call_origin *origin;
    tn_device *device;
    cache_entry *scratch; /* with the pins on its attachments, so that one test finds both */
} kernel_call;

/* TN_OK, TN_DECLINED or a failure. The caller has made sure that the device is not lost. */
tn_status kernel_run(tn_device *device, const kernel *chosen, kernel_call *frame);

/* The same for a frame that has its size, context, data and device already, and no scratch. It
 * leaves the frame ready to be run again. */
tn_status kernel_run_again(tn_kernel_fn function, kernel_call *frame);

/* Leaves a pin to be undone when the call ends. If it cannot, it undoes it now and gives false. */
bool kernel_call_keep_pinned(kernel_call *frame, attachment *pinned);

/* The services add_kernel and scratch of tn_host. */
tn_status device_add_kernel(tn_device *device, const tn_kernel *offered);
tn_status device_scratch(const tn_call *call, size_t bytes, void **buffer);

#endif
