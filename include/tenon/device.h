/* An open device: its facts, its default dtypes and its memory cache. */
#ifndef TENON_DEVICE_H
#define TENON_DEVICE_H

#include <tenon/dtype.h>
#include <tenon/precision.h>

TN_BEGIN_DECLS

/* The name is "BACKEND:INDEX", which tn_runtime_device also accepts. A further stream from
 * <tenon/stream.h> has "/" and its number after that, and cannot be opened by name. */
TN_API const char *tn_device_name(const tn_device *device);
TN_API tn_backend *tn_device_backend(const tn_device *device);

typedef struct tn_device_info {
    uint32_t size; /* set by the caller */
    int32_t index;
    const char *model;
    const char *uuid;               /* or "" */
    uint64_t memory_bytes;          /* or 0 if the plugin does not say */
    bool host_memory;               /* its buffers are addresses in this process */
    int32_t dlpack_type, dlpack_id; /* 0, 0 without DLPack */
    int64_t helper_process;         /* the id of the process that it is isolated in, or 0 */
    bool maps_files; /* tn_primitive_wrap takes a mapped file, though perhaps no other memory */
} tn_device_info;

/* Fills `info`. A twin has the facts of its plain device. */
TN_API TN_MUST_USE tn_status tn_device_describe(const tn_device *device, tn_device_info *info);

/* The tn_usage bits that the device has for a dtype. */
TN_API uint32_t tn_device_dtype_usage(tn_device *device, tn_dtype dtype);

/* The level that the config allows on the device. It never changes. */
TN_API tn_precision tn_device_precision(const tn_device *device);

/* The level that would bring in every kernel which the plugin has listed. If it is above the
 * device's own, some were passed over. */
TN_API tn_precision tn_device_precision_wanted(const tn_device *device);

/* The highest level that a kernel on the device has needed since the moment in `*clock`, which it
 * then sets to now. A clock of 0 is when the device opened. tn_program_describe gives the level of
 * a program's groups. */
TN_API tn_precision tn_device_precision_since(const tn_device *device, uint64_t *clock);

/* The dtype in which the device holds a program's tensors of `dtype`, or NONE if it refuses them.
 * That is f16 or bf16 for f32 on a device without f32 at the precision `reduced`, and otherwise
 * `dtype` itself. bool and the ints of 8, 32 and 64 bits are never refused: where the plugin does
 * not store one, the core keeps its bytes, and computes on them by fallback. */
TN_API tn_dtype tn_device_held_dtype(const tn_device *device, tn_dtype dtype);

/* Waits for all the work that is queued on the device's stream. */
TN_API TN_MUST_USE tn_status tn_device_sync(tn_device *device);

/* The dtypes of tensors that are made without one. TN_DTYPE_NONE means unset, in which case floats
 * are f32 and ints are i32. */
typedef struct tn_policy {
    tn_dtype float_dtype, int_dtype;
} tn_policy;

/* A snapshot, read without a lock. */
TN_API tn_policy tn_device_policy(const tn_device *device);

/* A default float dtype must be a float, and a default int dtype an int. The device must store it
 * and compute on it. tn_set_default_dtypes sets both or neither, and no other thread sees only one
 * of them changed. Existing tensors never change. */
TN_API TN_MUST_USE tn_status tn_set_default_dtypes(tn_device *device, tn_dtype float_dtype,
                                                   tn_dtype int_dtype);
TN_API TN_MUST_USE tn_status tn_set_default_float_dtype(tn_device *device, tn_dtype dtype);
TN_API TN_MUST_USE tn_status tn_set_default_int_dtype(tn_device *device, tn_dtype dtype);

/* Bytes that Tenon allocated from the plugin. Wrapped buffers do not count. */
typedef struct tn_memory_stats {
    uint32_t size; /* set by the caller */
    uint64_t in_use, cached;
    uint64_t peak;        /* of in_use + cached */
    uint64_t limit;       /* on in_use + cached; 0 is none */
    uint64_t allocations; /* calls of the plugin's allocate that succeeded */
    uint64_t attached;    /* the part of `cached` that is packed weights and the like */
} tn_memory_stats;

/* Fills `stats`. While other threads allocate, the fields may be read at different moments. */
TN_API TN_MUST_USE tn_status tn_device_memory_stats(tn_device *device, tn_memory_stats *stats);

/* Sets the limit for later allocations, as the key `memory_limit` does. */
TN_API TN_MUST_USE tn_status tn_device_set_memory_limit(tn_device *device, uint64_t bytes);

/* Sets how much eager ops may keep of what they derive from weights, such as packed copies, as the
 * key `attachment_budget` does. With 0 they keep nothing. Programs are not bound by it. */
TN_API TN_MUST_USE tn_status tn_device_set_attachment_budget(tn_device *device, uint64_t bytes);

/* Gives every cached buffer and attachment back to the plugin, and the heap's free pages to the
 * system. */
TN_API TN_MUST_USE tn_status tn_device_trim(tn_device *device);

/* Guards find faults in a plugin. While they are on, each kernel writes to a buffer that is filled
 * with a marker value, which for floats is NaN, and the call waits for the kernel. That buffer has
 * margins on both sides, and scratch is filled with NaN and has one at its end. Writing to a margin
 * fails with TN_ERR_PLUGIN, and an element that the kernel does not write keeps the marker. Custom
 * ops, and the destinations of ops that write in place, are not guarded. No other thread may use
 * the device during this call. */
TN_API TN_MUST_USE tn_status tn_device_set_guards(tn_device *device, bool on);

TN_END_DECLS
#endif
