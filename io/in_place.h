/* Tensors that use memory where it lies, without a copy. */
#ifndef IO_IN_PLACE_H
#define IO_IN_PLACE_H

#include "source.h"

#include <tenon/primitive.h>

/* Whether the device can use elements that start at this offset of the file's mapping. */
bool can_use_in_place(const source *file, size_t offset, tn_dtype dtype, const tn_device *device);

/* A frozen tensor on such elements. It keeps the file mapped. */
tn_tensor *tensor_in_file(source *file, size_t offset, size_t bytes, tn_shape shape, tn_dtype dtype,
                          tn_device *device);

/* A frozen tensor on a buffer. Its deleter runs in the end, even if this fails. */
tn_tensor *tensor_on_buffer(const tn_buffer_desc *buffer, tn_device *device);

/* Freezes a tensor. It consumes the tensor, which may be NULL. */
tn_tensor *frozen(tn_tensor *tensor);

#endif
