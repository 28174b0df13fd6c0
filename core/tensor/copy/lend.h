/* Showing one device's elements to another without a copy, where both have the host's memory. */
#ifndef CORE_LEND_H
#define CORE_LEND_H

#include "tensor/handle.h"

static inline bool devices_share_memory(const tn_device *a, const tn_device *b)
{
    return device_has_host_memory(a) && device_has_host_memory(b);
}

/* A handle on `to` with this view. The caller keeps the memory alive, and syncs each device before
 * the other uses it. A write through the handle does not change the owner's version. */
tn_tensor *view_lend(tn_device *to, const tn_operand *view);

/* The same for a whole tensor, which may be quantized. */
tn_tensor *tensor_lend(tn_device *to, const tn_tensor *tensor);

/* The same for a view of `owner` whose elements will not change. The handle keeps `owner` alive,
 * and is frozen, so that it may be packed. */
tn_tensor *constant_lend(tn_device *to, const tn_operand *view, storage *owner);

#endif
