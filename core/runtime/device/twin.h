/* A twin is a second name for a device, with the same memory and kernels, on which ops pass through
 * one more layer. Its backend is a twin too, so that their tensors do not mix by accident. Each is
 * made on first use, and lasts as long as its plain one. */
#ifndef CORE_TWIN_H
#define CORE_TWIN_H

#include <tenon/base.h>

/* The twin for that layer of the device's plain one, such as "NAME(cpu):0". NULL on failure. */
tn_device *device_twin(tn_device *device, int32_t layer);

void device_free_twins(tn_device *plain);
void backend_free_twins(tn_backend *plain);

#endif
