/* Failures of a plain device that outlast the call which met them. */
#ifndef CORE_HEALTH_H
#define CORE_HEALTH_H

#include "base/compiler.h"
#include "base/error.h"
#include "runtime/device/device.h"

/* The device of every released handle. An op looks at its inputs' device anyway, so it finds such a
 * handle at no further cost: this one fails device_check, and is not equal to any real device. */
extern tn_device released_device;

#define RELEASED_HANDLE_MESSAGE                                                                    \
    "the handle was released already, by a call or by the end of its scope; tn_keep takes a "      \
    "handle out of its scope"

static inline tn_status device_check_not_released(const tn_device *device)
{
    return device == &released_device ? fail(TN_ERR_INVALID_ARGUMENT, RELEASED_HANDLE_MESSAGE)
                                      : TN_OK;
}

/* Every later use fails, with the first reason that was given. */
void device_mark_lost(tn_device *device, const char *reason);

/* As plugin_failure, and names the device and remembers if it is lost. */
tn_status device_failure(tn_device *device, tn_status status, uint32_t serial) COLD;

/* The status of a call of a plain device's plugin, with device_failure applied to a failure. */
#define PLUGIN_CALL(device, call)                                                                  \
    __extension__({                                                                                \
        uint32_t serial_before = error_serial();                                                   \
        tn_status returned = (call);                                                               \
        returned == TN_OK ? TN_OK : device_failure(device, returned, serial_before);               \
    })

/* TN_OK, unless the device is lost or has a failure that nobody has been told of yet. */
tn_status device_check(tn_device *device);

/* Syncs for a caller that cannot fail. A failure is kept for the next device_check. */
void device_sync_quietly(tn_device *device);

/* Keeps the thread's last error in that way, unless `status` is TN_OK. */
void device_keep_failure(tn_device *device, tn_status status);

#endif
