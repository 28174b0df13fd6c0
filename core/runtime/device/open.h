/* Opening and closing a backend's device, with its hardware and its first stream. */
#ifndef CORE_DEVICE_OPEN_H
#define CORE_DEVICE_OPEN_H

#include "base/refcount.h"

#include <tenon/plugin.h>

/* Opens device number `index` of a loaded backend, with a set of layers. Its storage will keep
 * `owner` alive. The strings in `desc` must outlive it. NULL on failure. */
tn_device *device_open(tn_backend *backend, int32_t index, const tn_device_desc *desc,
                       tn_precision precision, unsigned layers, refcounted *owner);

/* Closes a device that has no storage left. */
void device_close(tn_device *device);

#endif
