/* Sharing tensors with other libraries through DLPack, without a copy.
 *
 * The functions take DLPack's own structs, and this header may be included before or after
 * <dlpack/dlpack.h> of any version. A program without that header can cast to the tn_dl_ structs,
 * which have the same layout.
 */
#ifndef TENON_DLPACK_H
#define TENON_DLPACK_H

#include <tenon/options.h>

TN_BEGIN_DECLS

struct DLManagedTensorVersioned; /* DLPack 1.x */
struct DLManagedTensor;          /* the older struct, which has no version and no flags */

/* Waits for the tensor's device, and describes the same memory. The struct keeps that memory alive
 * until the consumer calls its deleter, which it must do once, on any thread. It always has
 * strides, and it is flagged read-only unless the tensor is writable. */
TN_API struct DLManagedTensorVersioned *tn_to_dlpack(const tn_tensor *tensor);

/* The same. A tensor that is not writable is TN_ERR_READ_ONLY, since this struct cannot say so. */
TN_API struct DLManagedTensor *tn_to_dlpack_unversioned(const tn_tensor *tensor);

/* For a consumer that orders its work by itself. */
#define TN_DL_UNORDERED ((void *)-1) /* NOLINT(performance-no-int-to-ptr): DLPack's own number */

/* The same two for a consumer that works on a stream of the vendor's API, such as a CUstream. That
 * stream waits in place of the host, as in tn_device_hold_native. NULL is the default stream.
 *
 * Once the deleter is called, Tenon may reuse the memory. Its stream then first waits for the
 * vendor's default stream, unless the consumer named another or TN_DL_UNORDERED. Such a consumer
 * must first finish its work, or give its stream to tn_device_wait_native. */
TN_API struct DLManagedTensorVersioned *tn_to_dlpack_on_stream(const tn_tensor *tensor,
                                                               void *native_stream);
TN_API struct DLManagedTensor *tn_to_dlpack_unversioned_on_stream(const tn_tensor *tensor,
                                                                  void *native_stream);

/* Makes a tensor on the struct's memory. The producer's work on that memory must have finished, or
 * be ordered before the stream of the tensor's device, which may be one from tn_device_new_stream.
 *
 * It always consumes the struct: the deleter runs after the last handle is released, or at once if
 * the call fails. Without a device in `options`, the tensor is on the default runtime's device that
 * holds the memory. A device, dtype or kind that is given must be the struct's. */
TN_API tn_tensor *tn_from_dlpack(struct DLManagedTensorVersioned *managed,
                                 const tn_options *options);
TN_API tn_tensor *tn_from_dlpack_unversioned(struct DLManagedTensor *managed,
                                             const tn_options *options);

/* The version that Tenon writes. It reads any minor version of this major one. */
#define TN_DL_MAJOR 1
#define TN_DL_MINOR 1

#define TN_DL_DEVICE_CPU 1

#define TN_DL_FLAG_READ_ONLY 1U
#define TN_DL_FLAG_COPIED 2U
#define TN_DL_FLAG_PADDED 4U /* each element of fewer than 8 bits has a byte to itself */

/* DLDataType */
typedef struct tn_dl_dtype {
    uint8_t code, bits;
    uint16_t lanes;
} tn_dl_dtype;

/* DLTensor */
typedef struct tn_dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    tn_dl_dtype dtype;
    int64_t *shape;
    int64_t *strides; /* in elements; NULL is row-major */
    uint64_t byte_offset;
} tn_dl_tensor;

/* DLManagedTensorVersioned */
typedef struct tn_dl_versioned {
    uint32_t major, minor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self); /* may be NULL */
    uint64_t flags;
    tn_dl_tensor dl_tensor;
} tn_dl_versioned;

/* DLManagedTensor */
typedef struct tn_dl_unversioned {
    tn_dl_tensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *self); /* may be NULL */
} tn_dl_unversioned;

TN_END_DECLS
#endif
