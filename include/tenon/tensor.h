/* A tensor handle: a view of storage on one device.
 *
 * A handle has one owner. Functions borrow the handles that they are given and return new ones,
 * unless they say that they consume one. Threads may read a tensor together, and handles may be
 * released in any order, on any thread, also during exit.
 */
#ifndef TENON_TENSOR_H
#define TENON_TENSOR_H

#include <tenon/dtype.h>
#include <tenon/scalar.h>
#include <tenon/shape.h>

TN_BEGIN_DECLS

/* Stands for an optional operand that is absent, since NULL always means "failed". */
TN_API const tn_tensor *tn_no_tensor(void);
#define TN_NO_TENSOR tn_no_tensor()

/* A second handle on the same storage. */
TN_API tn_tensor *tn_clone(const tn_tensor *tensor);

/* Frees a handle (NULL too), and the storage with its last handle. Giving a released handle to any
 * call is a mistake. It is caught for a short while, and always if TENON_CHECK_HANDLES=1 is set. */
TN_API void tn_release(tn_tensor *tensor);

/* Accessors. For NULL each answers NONE, NULL, false or 0; the shape then has rank -1, which every
 * call refuses, and the strides have a count of 0. */
TN_API tn_dtype tn_tensor_dtype(const tn_tensor *tensor);
TN_API tn_kind tn_tensor_kind(const tn_tensor *tensor);
TN_API tn_shape tn_tensor_shape(const tn_tensor *tensor);
TN_API tn_list tn_tensor_strides(const tn_tensor *tensor);       /* in elements */
TN_API int64_t tn_tensor_dim(const tn_tensor *tensor, int axis); /* the axis may be negative */
TN_API int64_t tn_tensor_count(const tn_tensor *tensor);         /* of elements */
TN_API size_t tn_tensor_bytes(const tn_tensor *tensor);          /* what tn_to_bytes gives */
TN_API tn_device *tn_tensor_device(const tn_tensor *tensor);
TN_API tn_backend *tn_tensor_backend(const tn_tensor *tensor);
TN_API bool tn_tensor_is_contiguous(const tn_tensor *tensor);
TN_API bool tn_tensor_is_phantom(const tn_tensor *tensor);
TN_API bool tn_tensor_is_writable(const tn_tensor *tensor);

/* TN_ERR_SHAPE, with both shapes in the message, unless the tensor has this one. */
TN_API TN_MUST_USE tn_status tn_tensor_check_shape(const tn_tensor *tensor, tn_shape shape);

/* Copies the elements out, little-endian and in logical order whatever the view. `bytes` must equal
 * tn_tensor_bytes. */
TN_API TN_MUST_USE tn_status tn_to_bytes(const tn_tensor *tensor, void *out, size_t bytes);

/* The reverse: overwrites the elements of a writable view. `data` must not overlap its storage. */
TN_API TN_MUST_USE tn_status tn_assign_bytes(tn_tensor *tensor, const void *data, size_t bytes);

/* Promises that the tensor's storage never changes again, and makes every handle on it read-only.
 * A backend may then keep what it derives from wrapped or imported memory too, such as a packed
 * weight. It fails while a writable primitive or DLPack export of that storage lives. */
TN_API TN_MUST_USE tn_status tn_freeze(tn_tensor *tensor);

/* Reads the value of a tensor that has one element. */
TN_API TN_MUST_USE tn_status tn_to_scalar(const tn_tensor *tensor, tn_scalar *out);

/* The tensor as NumPy would print it, with long axes elided. The caller calls free() on it. */
TN_API char *tn_to_string(const tn_tensor *tensor);

/* A dense copy on `device`, of any backend or runtime. On the tensor's own device or its autodiff
 * twin it shares the storage instead. */
TN_API tn_tensor *tn_to_device(const tn_tensor *tensor, tn_device *device);

TN_END_DECLS
#endif
