/* The precision level of a device, and how often its kernels made use of it. */
#include "runtime/device/precision.h"
#include "base/error.h"
#include "runtime/device/custom_ops.h"
#include "runtime/device/kernels.h"
#include "runtime/loader/backend.h"

const char *tn_precision_name(tn_precision precision)
{
    return precision_is_known(precision) ? precision_names[precision] : NULL;
}

tn_precision tn_device_precision(const tn_device *device)
{
    if (!device) {
        error_null_handle(__func__);
        return TN_PRECISION_STRICT;
    }
    return device->hardware->context.precision;
}

tn_precision tn_device_precision_wanted(const tn_device *device)
{
    if (!device) {
        error_null_handle(__func__);
        return TN_PRECISION_STRICT;
    }
    tn_precision level =
        precision_looser(device->hardware->kernels.wanted, device->hardware->graphs.wanted);
    for (const custom_op *op = device->backend->plain->custom_ops; op; op = op->next) {
        level = precision_is_known(op->spec.precision) ? precision_looser(level, op->spec.precision)
                                                       : level;
    }
    return level;
}

void precision_count(const tn_device *device, tn_precision level)
{
    atomic_fetch_add_explicit(&device->hardware->routes.at_level[level], 1, memory_order_relaxed);
}

/* The clock is the low half of each level's count. */
tn_precision tn_device_precision_since(const tn_device *device, uint64_t *clock)
{
    if (!device || !clock) {
        error_null_handle(__func__);
        return TN_PRECISION_STRICT;
    }
    const _Atomic uint64_t *counts = device->hardware->routes.at_level;
    uint64_t now = counts[TN_PRECISION_REDUCED] << 32 | (uint32_t)counts[TN_PRECISION_RELAXED];
    uint64_t changed = now ^ *clock;
    *clock = now;
    return changed >> 32 ? TN_PRECISION_REDUCED
           : changed     ? TN_PRECISION_RELAXED
                         : TN_PRECISION_STRICT;
}

tn_status precision_run_counted(const tn_call *given)
{
    kernel_call *frame = (kernel_call *)given;
    const kernel *self = given->data;
    frame->call.data = self->uncounted_data;
    tn_status status = self->uncounted(given);
    frame->call.data = self;
    if (status != TN_DECLINED) {
        precision_count(frame->device, self->precision);
    }
    return status;
}
