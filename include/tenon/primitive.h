/* A primitive is one backend's own view of a tensor, for running your code on its buffer. The rules
 * in <tenon/bridge.h> hold for these conversions too. */
#ifndef TENON_PRIMITIVE_H
#define TENON_PRIMITIVE_H

#include <tenon/bridge.h>
#include <tenon/quantize.h>

TN_BEGIN_DECLS

typedef struct tn_primitive tn_primitive;

/* Checks the backend (TN_ERR_BACKEND_MISMATCH), then the kind (TN_ERR_KIND_MISMATCH). A phantom
 * has no primitive. */
TN_API tn_primitive *tn_into_primitive(tn_tensor *tensor, tn_backend *backend, tn_bridge_kind kind);

/* The reverse, with the same two checks. */
TN_API tn_tensor *tn_from_primitive(tn_primitive *primitive, tn_backend *backend, tn_kind kind);

/* As tn_release and tn_keep. */
TN_API void tn_primitive_release(tn_primitive *primitive);
TN_API tn_primitive *tn_primitive_keep(tn_primitive *primitive);

/* Before you use `buffer`, call tn_device_sync, or else queue your work on `stream`. Other handles
 * on the same storage see what you write. */
typedef struct tn_primitive_info {
    uint32_t size; /* set by the caller */
    tn_bridge_kind kind;
    tn_dtype dtype;
    bool writable; /* false if it is read-only, overlaps itself, is tracked or is quantized */
    tn_device *device;
    /* These are the vendor's own handles. A QFloat primitive has no buffer, and an empty one may
     * have none. */
    void *buffer, *stream, *native_device;
    size_t buffer_bytes;
    int64_t offset; /* offset and strides count elements */
    tn_shape shape;
    int64_t strides[TN_MAX_RANK];
    tn_scheme scheme; /* these three for a QFloat primitive */
    int32_t quantized_axis;
    int64_t block;
    int32_t bits; /* of one of its values */
} tn_primitive_info;

/* Fills `info`, whose handles last as long as the primitive. It does not wait for the device. */
TN_API TN_MUST_USE tn_status tn_primitive_describe(const tn_primitive *primitive,
                                                   tn_primitive_info *info);

/* New primitives on the two parts of a QFloat one, with the quantized axis last: its rows of
 * values, as the bytes that <tenon/scheme.h> describes, and its scales. */
TN_API tn_primitive *tn_primitive_values(const tn_primitive *primitive);
TN_API tn_primitive *tn_primitive_scales(const tn_primitive *primitive);

/* A buffer that the program owns. */
typedef struct tn_buffer_desc {
    uint32_t size;
    tn_dtype dtype;
    void *buffer; /* a handle as the plugin's allocate gives; an address is aligned for the dtype */
    size_t bytes;
    tn_shape shape;
    const int64_t *strides; /* in elements; NULL is row-major */
    int64_t offset;         /* in elements */
    bool read_only;
    tn_deleter deleter; /* may be NULL */
    void *context;      /* for the deleter and page_out */
    /* Optional, for a mapped file on a host device. Tenon says that a backend has a copy of these
     * bytes and is unlikely to read them again. Their pages may be given up, but must come back if
     * they are read. It is called only after tn_freeze, and must not call Tenon. */
    void (*page_out)(void *context, void *start, size_t bytes);
    /* Optional, for a read-only buffer that is a mapping of this open file from `file_offset` on.
     * An isolated device that `maps_files` then has its helper map the same bytes. */
    const int *file;
    uint64_t file_offset;
} tn_buffer_desc;

/* Makes a primitive on that buffer, whose layout must stay within its bytes. The deleter runs after
 * the last handle is released and the device has finished; if this call fails, it never runs. */
TN_API tn_primitive *tn_primitive_wrap(tn_device *device, const tn_buffer_desc *desc);

/* For whoever is about to overwrite a file: has each helper that maps it take a copy, so that its
 * tensors keep their values. */
TN_API TN_MUST_USE tn_status tn_detach_helpers(const char *path);

TN_END_DECLS
#endif
