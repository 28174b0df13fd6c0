/* Moving a whole tensor, of any sort, to another device. */
#ifndef CORE_TO_DEVICE_H
#define CORE_TO_DEVICE_H

#include "tensor/handle.h"

/* A dense, untracked copy; of a phantom, a phantom. */
tn_tensor *tensor_copy_to(tn_device *device, const tn_tensor *tensor);

#endif
