/* The dtypes of a device. Its plugin stores some. The core keeps index and byte dtypes that the
 * plugin lacks as plain bytes, which no kernel or group sees. At the level `reduced` it narrows a
 * program's f32 to the f16 or bf16 of a device without f32. */
#ifndef CORE_DEVICE_DTYPES_H
#define CORE_DEVICE_DTYPES_H

#include "base/types/dtype.h"
#include "runtime/device/device.h"

/* For a device that is opening. The first asks the plugin, and withdraws every kernel and node that
 * would meet a dtype which it does not store. The second comes when the kernel table is whole. */
void dtypes_read(tn_device *device);
void dtypes_settle(tn_device *device);

/* Whether one of its kernels does more with the dtype than move or convert it. */
bool device_computes(const tn_device *device, tn_dtype dtype);

static inline bool device_keeps(const tn_device *device, tn_dtype dtype)
{
    return dtype_in(dtype, device->hardware->kept);
}

/* The dtype of the elements when a program asks for `dtype`, which may be any number. */
static inline tn_dtype device_narrowed(const tn_device *device, tn_dtype dtype)
{
    return dtype == TN_F32 && device->hardware->f32_as ? device->hardware->f32_as : dtype;
}

/* As dtype_compute, unless the device has nothing wider. */
static inline tn_dtype device_compute_dtype(const tn_device *device, tn_dtype dtype)
{
    return device->hardware->lacks_f32 ? dtype : dtype_compute(dtype);
}

/* TN_OK if the device can hold elements of the dtype, which may be any number. */
tn_status device_check_storage(const tn_device *device, tn_dtype dtype);

#endif
