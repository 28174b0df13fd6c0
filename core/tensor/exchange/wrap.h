/* A tensor on a buffer that someone else owns. */
#ifndef CORE_WRAP_H
#define CORE_WRAP_H

#include <tenon/primitive.h>

/* Checks all of `desc`, which has this release's size. If it fails, the deleter never runs.
 * With `shared`, the owner may go on writing to the buffer. */
tn_tensor *tensor_wrap(tn_device *device, const tn_buffer_desc *desc, bool shared);

#endif
