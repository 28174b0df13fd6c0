/* The handle. A tensor, a dispatch tensor and a primitive are this one struct under three names, so
 * that converting between them costs nothing but the check. */
#ifndef CORE_HANDLE_H
#define CORE_HANDLE_H

#include "base/refcount.h"
#include "runtime/device/dtypes.h"
#include "runtime/device/health.h"
#include "runtime/memory/storage.h"

#include <tenon/tensor.h>

typedef struct scope {
    struct scope *outer;
    tn_tensor *first;
    uintptr_t token; /* what a program knows it by; 0 for the library's own */
} scope;

/* How a tracked tensor came about, as far as anything below the layer that tracks it needs to know.
 */
typedef struct history {
    refcounted base;
    tn_status (*follow)(const tn_tensor *from, tn_tensor *copy); /* tracks a copy on another twin */
} history;

/* A released handle has released_device and no storage, until its memory is used again. Those two
 * lie past the start, which free overwrites. */
struct tn_tensor {
    tn_tensor *next, **link; /* in its scope; `link` is what points to it */
    history *history;
    refcounted *quantized;
    tn_device *device;
    storage *storage;
    scope *scope;
    bool dense; /* row-major without gaps, and neither a phantom nor quantized */
    bool phantom;
    bool is_writer;         /* a program can write through it, as its storage knows */
    bool narrowed;          /* a program sees f32, though the view is f16 or bf16 */
    int32_t history_output; /* which of its op's outputs it is */
    tn_operand view;
};

/* The dtype that a program sees. */
static inline tn_dtype tensor_shown_dtype(const tn_tensor *tensor)
{
    return tensor->narrowed ? TN_F32 : tensor->view.dtype;
}

/* Has a handle, which may be NULL, show the dtype that a program asked for. */
static inline tn_tensor *tensor_showing(tn_tensor *tensor, tn_dtype asked)
{
    if (tensor) {
        tensor->narrowed = asked == TN_F32 && dtype_in(tensor->view.dtype, TN_DTYPES_HALF);
    }
    return tensor;
}

/* What TN_NO_TENSOR points to. */
extern const tn_tensor no_tensor;

/* Whether a program's argument is a real handle, and not a released one. If not, there is a failure
 * on record. */
bool tensor_given(const tn_tensor *tensor, const char *function);

/* A row-major tensor whose elements are unset, or a phantom. Each checks shape and dtype. */
tn_tensor *tensor_new(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims);
tn_tensor *tensor_new_phantom(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims);

/* tensor_new for a dtype that the device stores, and a shape that was checked and has `count`
 * elements. */
tn_tensor *tensor_new_counted(tn_device *device, tn_dtype dtype, const tn_shape *shape,
                              int64_t count);

/* An untracked handle on the same storage. A caller that changes its view says so. */
tn_tensor *tensor_alias(const tn_tensor *base);
void tensor_view_changed(tn_tensor *tensor);

/* The same on the plain device and in no scope: for the library to keep. */
tn_tensor *tensor_hold(const tn_tensor *base);

/* A handle with this view, which takes over the caller's reference even if it fails. */
tn_tensor *tensor_adopt(tn_device *device, storage *owned, const tn_operand *view);

/* Says whether a program has the means to write through this handle, as through a primitive. That
 * ends with the handle too. */
void tensor_set_writer(tn_tensor *tensor, bool is_writer);

/* Whether it was wrapped as read-only, or is frozen. */
static inline bool tensor_memory_is_read_only(const tn_tensor *tensor)
{
    return storage_is_read_only(tensor->storage);
}

/* Moves a handle to a scope, or with NULL out of every scope. */
void tensor_move(tn_tensor *tensor, scope *to);

/* TN_ERR_PHANTOM for a phantom. The second also refuses a quantized tensor. */
tn_status tensor_check_real(const tn_tensor *tensor);
tn_status tensor_check_readable(const tn_tensor *tensor);

/* False for a view of a packed dtype that is not dense from a byte boundary. The second makes that
 * a failure, for a view of a tensor that exists. */
bool view_is_well_packed(const tn_operand *view);
tn_status view_check_packing(const tn_operand *view);

#endif
