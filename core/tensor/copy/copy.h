/* Copying bits on one device: by its assign kernel, else by what every plugin has. None of this is
 * ever a fallback. */
#ifndef CORE_COPY_H
#define CORE_COPY_H

#include "runtime/memory/transfer.h"
#include "tensor/handle.h"

/* The views have equal dims and dtype, and do not overlap. `from` may be an immediate. */
tn_status view_copy(tn_device *device, const tn_operand *to, const tn_operand *from);

/* Sets every element to these bits. */
tn_status view_fill(tn_device *device, const tn_operand *to, uint64_t code);

/* Makes `view` an immediate of its own dims. `code` must outlive it. */
void view_set_immediate(tn_operand *view, const uint64_t *code);

/* Where a dense view starts. */
device_address view_address(tn_device *device, const tn_operand *view);

/* A new row-major tensor with the view's elements. */
tn_tensor *tensor_copy_of(tn_device *device, const tn_operand *view);

/* A new tensor with these bits in every element. */
tn_tensor *tensor_filled(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims,
                         uint64_t code);

/* Returns the tensor if `status` is TN_OK. Else releases it and returns NULL. */
tn_tensor *tensor_if_ok(tn_tensor *tensor, tn_status status);

#endif
