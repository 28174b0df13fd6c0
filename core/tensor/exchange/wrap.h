/* A tensor on a buffer that someone else owns. */
#ifndef CORE_WRAP_H
#define CORE_WRAP_H

#include <tenon/primitive.h>

/* Checks all of `desc`, which has this release's size. If it fails, the deleter never runs. */
tn_tensor *tensor_wrap(tn_device *device, const tn_buffer_desc *desc);

#endif
