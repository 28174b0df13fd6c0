/* The elements of narrowed tensors, which are f32 in a program's memory and f16 or bf16 on the
 * device. Each function takes any other tensor too. */
#ifndef CORE_TENSOR_NARROWED_H
#define CORE_TENSOR_NARROWED_H

#include "tensor/handle.h"

#include <tenon/scalar.h>

/* As tensor_from_host and tensor_new_phantom, for a dtype that a program asks for. */
tn_tensor *shown_from_host(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims,
                           const void *data);
tn_tensor *shown_phantom(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims);

/* As view_read and view_write, for elements of the dtype that the tensor shows. */
tn_status shown_read(const tn_tensor *tensor, void *out);
tn_status shown_write(const tn_tensor *tensor, const void *data);

/* A dense copy on `device` with elements of `held`, which differs from the tensor's own dtype. One
 * of the two is f32, or both hold f32. */
tn_tensor *shown_converted(tn_device *device, tn_dtype held, const tn_tensor *tensor);

/* A value for a narrowed tensor on the device, within the range of that. */
tn_scalar narrowed_value(const tn_device *device, tn_scalar value);

/* For a use of the tensor's memory itself: a failure if it is narrowed, or would be. */
tn_status narrowed_refuse(const tn_device *device, bool is_narrowed);

#endif
