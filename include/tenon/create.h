/* Making tensors. None of these needs a kernel, except the random ones. */
#ifndef TENON_CREATE_H
#define TENON_CREATE_H

#include <tenon/options.h>
#include <tenon/scalar.h>
#include <tenon/shape.h>

TN_BEGIN_DECLS

/* tn_empty leaves the elements unset. */
TN_API tn_tensor *tn_empty(tn_shape shape, const tn_options *options);
TN_API tn_tensor *tn_zeros(tn_shape shape, const tn_options *options);
TN_API tn_tensor *tn_ones(tn_shape shape, const tn_options *options);

/* A float dtype rounds the value once. An int or bool dtype must hold it exactly. */
TN_API tn_tensor *tn_full(tn_shape shape, tn_scalar value, const tn_options *options);

/* Real tensors with the shape, dtype and device of `like`, which may be a phantom. If it is traced
 * (<tenon/graph.h>), they are locals of its graph instead. */
TN_API tn_tensor *tn_zeros_like(const tn_tensor *like);
TN_API tn_tensor *tn_ones_like(const tn_tensor *like);

/* start, start + step, ... up to but not including stop. If the options give neither a dtype nor a
 * kind, and all three scalars are ints, the result is of kind Int. */
TN_API tn_tensor *tn_arange(tn_scalar start, tn_scalar stop, tn_scalar step,
                            const tn_options *options);

/* Random values in [0, 1), and standard normal ones. Each element depends only on the seed and its
 * index. */
TN_API tn_tensor *tn_uniform(tn_shape shape, uint64_t seed, const tn_options *options);
TN_API tn_tensor *tn_normal(tn_shape shape, uint64_t seed, const tn_options *options);

/* The same values, on the device of `seed`. That is an int tensor with one element, so it can
 * change between the runs of a program. A negative seed counts as 2^64 more. */
TN_API tn_tensor *tn_uniform_from(tn_shape shape, const tn_tensor *seed, tn_dtype dtype);
TN_API tn_tensor *tn_normal_from(tn_shape shape, const tn_tensor *seed, tn_dtype dtype);

/* A phantom has a shape, a dtype and a device, but no storage. Ops on it check shapes and give
 * phantoms. Reading it fails with TN_ERR_PHANTOM. */
TN_API tn_tensor *tn_phantom(tn_shape shape, const tn_options *options);

/* Copies little-endian elements in row-major order. `bytes` must be exactly the tensor's size, and
 * each bool must be 0 or 1. The device policy is ignored, so that a config cannot change what bytes
 * mean. */
TN_API tn_tensor *tn_from_bytes(const void *data, size_t bytes, tn_shape shape,
                                const tn_options *options);

TN_END_DECLS
#endif
