/* A tensor's elements to and from the host, and to another device. */
#ifndef CORE_TENSOR_IO_H
#define CORE_TENSOR_IO_H

#include "tensor/handle.h"

/* Copies the elements out in row-major order. */
tn_status view_read(tn_device *device, const tn_operand *view, void *out);

/* Copies row-major elements in. The caller counts the write. */
tn_status view_write(tn_device *device, const tn_operand *view, const void *data);

/* The one element at `offset` in the view's buffer. */
tn_status view_read_scalar(tn_device *device, const tn_operand *view, int64_t offset,
                           tn_scalar *out);

/* A new tensor with a copy of row-major elements. */
tn_tensor *tensor_from_host(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims,
                            const void *data);

/* A new row-major tensor on `to` with the elements of a view on `from`. */
tn_tensor *tensor_transfer(tn_device *to, tn_device *from, const tn_operand *view);

#endif
