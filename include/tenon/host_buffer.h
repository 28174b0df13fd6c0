/* A host buffer is contiguous elements in host memory, tagged with their dtype. It carries data
 * between any two backends, and between Tenon and a program's own arrays. Lengths count elements,
 * even for packed dtypes.
 *
 * A buffer owns its memory. It is in no scope, and needs no runtime. A view borrows memory.
 */
#ifndef TENON_HOST_BUFFER_H
#define TENON_HOST_BUFFER_H

#include <tenon/dtype.h>
#include <tenon/shape.h>

TN_BEGIN_DECLS

typedef struct tn_host_buffer tn_host_buffer;

/* A dtype of NONE stands for a failure, as a NULL handle does. */
typedef struct tn_host_view {
    tn_dtype dtype;
    const void *data;
    int64_t length;
} tn_host_view;

/* A view of the program's memory, which must be aligned for the dtype. A bool must be 0 or 1. */
TN_API tn_host_view tn_host_view_make(tn_dtype dtype, const void *data, int64_t length);

/* The elements, if they are of the `expected` dtype; else NULL with TN_ERR_DTYPE_MISMATCH. */
TN_API const void *tn_host_view_data(tn_host_view view, tn_dtype expected);

/* The first gives a buffer with a copy of the elements. The second gives one with the elements of
 * all the parts, in order. There must be at least one part, and all must have the same dtype. */
TN_API tn_host_buffer *tn_host_view_to_owned(tn_host_view view);
TN_API tn_host_buffer *tn_host_buffer_concat(const tn_host_view *parts, int32_t count);

/* A buffer whose bits are all zero. */
TN_API tn_host_buffer *tn_host_buffer_new(tn_dtype dtype, int64_t length);

/* Memory with the way to free it: call deleter(context) once, unless `deleter` is NULL. */
typedef struct tn_host_memory {
    void *data;
    tn_deleter deleter;
    void *context;
} tn_host_memory;

/* A buffer that takes over the memory without a copy, under tn_host_view_make's rules. If this
 * fails, the memory stays the caller's. */
TN_API tn_host_buffer *tn_host_buffer_adopt(tn_dtype dtype, tn_host_memory memory, int64_t length);

/* The reverse: consumes the buffer and hands its memory over. If the dtype is not the expected one,
 * `data` is NULL and the buffer stays the caller's. */
TN_API tn_host_memory tn_host_buffer_into_memory(tn_host_buffer *buffer, tn_dtype expected);

/* Frees a buffer (NULL too). */
TN_API void tn_host_buffer_release(tn_host_buffer *buffer);

/* The dtype of its elements, and how many there are. */
TN_API tn_dtype tn_host_buffer_dtype(const tn_host_buffer *buffer);
TN_API int64_t tn_host_buffer_length(const tn_host_buffer *buffer);

/* Each borrows the elements for as long as the buffer lives. The first checks the dtype, as
 * tn_host_view_data does. */
TN_API void *tn_host_buffer_data(tn_host_buffer *buffer, tn_dtype expected);
TN_API tn_host_view tn_host_buffer_view(const tn_host_buffer *buffer);

/* A copy of a tensor's elements, in row-major order. */
TN_API tn_host_buffer *tn_to_host_buffer(const tn_tensor *tensor);

/* The same, and consumes the tensor if it succeeds. If the tensor is the last handle on dense,
 * writable host memory, the buffer takes that memory over without a copy. */
TN_API tn_host_buffer *tn_into_host_buffer(tn_tensor *tensor);

/* Waits for the device, and borrows a contiguous tensor in host memory for as long as it lives. */
TN_API tn_host_view tn_tensor_host_view(const tn_tensor *tensor);

/* A tensor with a copy of the elements. The shape must have as many elements as the view, and the
 * device must not be NULL. */
TN_API tn_tensor *tn_from_host_view(tn_host_view view, tn_shape shape, tn_device *device);

/* The same, and consumes the buffer if it succeeds. A host device takes its memory over. */
TN_API tn_tensor *tn_from_host_buffer(tn_host_buffer *buffer, tn_shape shape, tn_device *device);

TN_END_DECLS
#endif
