/* The handle. A tensor, a dispatch tensor and a primitive are this one struct under three names, so
 * that converting between them costs nothing but the check. */
#ifndef CORE_HANDLE_H
#define CORE_HANDLE_H

#include "runtime/device.h"

#include <tenon/tensor.h>

typedef struct scope {
    struct scope *outer;
    tn_tensor *first;
    uintptr_t token; /* what a program knows it by; 0 for the library's own */
} scope;

struct tn_tensor {
    tn_device *device;
    storage *storage;
    bool dense; /* row-major without gaps, and no phantom */
    bool phantom;
    scope *scope;
    tn_tensor *next, **link; /* in its scope; `link` is what points to it */
    tn_operand view;
};

/* The innermost scope of this thread, which every new handle joins. */
extern _Thread_local scope *current_scope;

/* What TN_NO_TENSOR points to. */
extern const tn_tensor no_tensor;

/* Whether a program's argument is a real handle. If not, there is a failure on record. */
bool tensor_given(const tn_tensor *tensor, const char *function);

/* A row-major tensor whose elements are unset, or a phantom. Each checks shape and dtype. */
tn_tensor *tensor_new(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims);
tn_tensor *tensor_new_phantom(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims);

/* tensor_new with the shape of a dense tensor, for a dtype that is whole bytes and no wider than
 * its own, and that its device stores. */
tn_tensor *tensor_new_like(const tn_tensor *like, tn_dtype dtype);

/* A handle on the same storage. After changing its view, the caller calls tensor_view_changed. */
tn_tensor *tensor_alias(const tn_tensor *base);
void tensor_view_changed(tn_tensor *tensor);

/* A handle with this view, which takes over the caller's reference even if it fails. */
tn_tensor *tensor_adopt(tn_device *device, storage *owned, const tn_operand *view);

/* Moves a handle to a scope, or with NULL out of every scope. */
void tensor_move(tn_tensor *tensor, scope *to);

/* TN_ERR_PHANTOM for a phantom. */
tn_status tensor_check_readable(const tn_tensor *tensor);

/* TN_OK, unless it is a view of a packed dtype that is not dense from a byte boundary. */
tn_status view_check_packing(const tn_operand *view);

#endif
