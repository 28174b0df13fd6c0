/* From a DLPack struct to a tensor. Nothing in the struct is trusted before it is checked. */
#include "base/error.h"
#include "base/layout.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "runtime/loader/choice.h"
#include "runtime/loader/isolation.h"
#include "runtime/runtime.h"
#include "tensor/exchange/dlpack.h"
#include "tensor/exchange/wrap.h"
#include "tensor/handle.h"
#include "tensor/options.h"

#include <inttypes.h>
#include <tenon/backend.h>

/* No memory is this large, and sums of a few such counts cannot overflow, even in bits. */
#define MAX_REACH ((int64_t)1 << 52)

/* Device types 3 and 11 are host memory that a GPU's driver has pinned. */
static bool is_host_memory(const tn_dl_tensor *from)
{
    return from->device_type == TN_DL_DEVICE_CPU || from->device_type == 3 ||
           from->device_type == 11;
}

/* Such memory, as managed memory is, belongs to no one device, and producers often give it id 0. */
static bool can_share(const tn_device *device, const tn_dl_tensor *from)
{
    return from->device_type != 0 && from->device_type == device->hardware->desc.dlpack_shared_type;
}

static bool holds(const tn_device *device, const tn_dl_tensor *from)
{
    const tn_device_desc *desc = device ? &device->hardware->desc : NULL;
    if (!desc || desc->dlpack_type == 0) {
        return false;
    }
    if (desc->dlpack_type == TN_DL_DEVICE_CPU && is_host_memory(from)) {
        return true;
    }
    return (desc->dlpack_type == from->device_type || can_share(device, from)) &&
           desc->dlpack_id == from->device_id;
}

static tn_device *search_runtime(tn_runtime *runtime, const tn_dl_tensor *from)
{
    tn_device *host = runtime_host_device(runtime);
    if (holds(host, from)) {
        return host;
    }
    for (int32_t i = 0; i < tn_runtime_backend_count(runtime); i++) {
        tn_backend_record record = {.size = sizeof record};
        bool listed = tn_runtime_backend_record(runtime, i, &record) == TN_OK;
        tn_backend *backend = listed ? tn_runtime_backend(runtime, record.name) : NULL;
        for (int32_t index = 0; index < tn_backend_device_count(backend); index++) {
            tn_device *device = tn_backend_device(backend, index);
            if (holds(device, from)) {
                return device;
            }
        }
    }
    return NULL;
}

/* `device` is the caller's if `named`, else the config's choice. */
static tn_device *find_device(tn_device *device, bool named, const tn_dl_tensor *from)
{
    if (holds(device, from) || can_share(device, from)) {
        return device;
    }
    if (named && isolation_refuse(device->backend, "DLPack") != TN_OK) {
        return NULL;
    }
    if (named) {
        return fail_null(TN_ERR_DEVICE_MISMATCH,
                         "expected memory of %s, got DLPack device type %" PRId32 ", id %" PRId32
                         "; import it where it is, and move it with tn_to_device",
                         tn_device_name(device), from->device_type, from->device_id);
    }
    saved_error earlier = error_suspend();
    tn_device *found = search_runtime(tn_backend_runtime(tn_device_backend(device)), from);
    error_resume(earlier, true);
    if (!found && isolation_refuse(device->backend, "DLPack") != TN_OK) {
        return NULL;
    }
    return found ? found
                 : fail_null(TN_ERR_NO_DEVICE,
                             "no device here has DLPack device type %" PRId32 ", id %" PRId32
                             "; `tenon doctor` says which backends load",
                             from->device_type, from->device_id);
}

static tn_status read_dtype(const tn_dl_tensor *from, uint64_t flags, const tn_options *options,
                            tn_dtype *dtype)
{
    *dtype = dlpack_decode_dtype(from->dtype);
    bool is_pair = *dtype == TN_F4E2M1 && from->dtype.lanes == 2;
    if (*dtype == TN_DTYPE_NONE || (from->dtype.lanes != 1 && !is_pair)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "Tenon has no dtype for DLPack code %d with %d bits and %d lanes",
                    from->dtype.code, from->dtype.bits, from->dtype.lanes);
    }
    if ((flags & TN_DL_FLAG_PADDED) && !is_pair && dtype_in(*dtype, TN_DTYPES_PACKED)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "expected packed %s, got a byte for each element; have the producer pack it",
                    tn_dtype_name(*dtype));
    }
    if (options->dtype != TN_DTYPE_NONE && options->dtype != *dtype) {
        return fail(dtype_mismatch_status(options->dtype, *dtype),
                    "expected dtype %s, got %s; import it without a dtype, and then use tn_cast",
                    tn_dtype_name(options->dtype), tn_dtype_name(*dtype));
    }
    return options->kind != TN_KIND_NONE ? tn_dtype_check_kind(*dtype, options->kind) : TN_OK;
}

/* Two lanes are two neighbours along the last axis. The view is dense, as a packed one must be. */
static tn_status unfold_pairs(tn_operand *view)
{
    if (view->count > 0 && !layout_is_dense(view)) {
        return fail(TN_ERR_SHAPE, "expected contiguous pairs of f4e2m1, got strides %s",
                    shape_format(view->rank, view->strides).text);
    }
    tn_shape shape = view->rank > 0 ? tn_shape_make(view->rank, view->dims) : TN_SHAPE(1);
    int64_t *last = &shape.dims[shape.rank - 1], count = 0;
    if (__builtin_mul_overflow(*last, 2, last)) {
        return fail(TN_ERR_SHAPE, "the shape %s is too large", SHAPE_TEXT(*view));
    }
    TRY(shape_check(shape.rank, shape.dims, &count));
    layout_init(view, view->dtype, shape.rank, shape.dims);
    return TN_OK;
}

static tn_status read_layout(const tn_dl_tensor *from, tn_dtype dtype, tn_operand *view)
{
    int64_t count = 0;
    if (from->ndim < 0 || from->ndim > TN_MAX_RANK) {
        return fail(TN_ERR_SHAPE, "expected a rank of 0 to %d, got %" PRId32, TN_MAX_RANK,
                    from->ndim);
    }
    if (from->ndim > 0 && !from->shape) {
        return fail(TN_ERR_FORMAT, "expected a shape for rank %" PRId32 ", got NULL", from->ndim);
    }
    tn_shape shape = tn_shape_make(from->ndim, from->shape);
    TRY(shape_check(shape.rank, shape.dims, &count));
    layout_init(view, dtype, shape.rank, shape.dims);
    for (int32_t axis = 0; from->strides && count > 0 && axis < view->rank; axis++) {
        if (view->dims[axis] > 1) {
            view->strides[axis] = from->strides[axis];
        }
    }
    return from->dtype.lanes == 2 ? unfold_pairs(view) : TN_OK;
}

/* How many elements a view that is not empty reaches before its first one, and after it. */
static tn_status measure_reach(const tn_operand *view, int64_t *before, int64_t *after)
{
    *before = *after = 0;
    for (int32_t axis = 0; axis < view->rank; axis++) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(view->dims[axis] - 1, view->strides[axis], &reach) ||
            reach > MAX_REACH - *after || reach < *before - MAX_REACH) {
            return fail(TN_ERR_SHAPE, "shape %s with strides %s spans more than any memory",
                        SHAPE_TEXT(*view), shape_format(view->rank, view->strides).text);
        }
        *(reach < 0 ? before : after) += reach < 0 ? -reach : reach;
    }
    return TN_OK;
}

/* DLPack gives the first element, and no extent. The buffer is the span of the elements, or for a
 * handle that is no address, all from the handle's start to the last of them. */
static tn_status locate(const tn_dl_tensor *from, const tn_operand *view, bool is_address,
                        tn_buffer_desc *desc)
{
    int64_t before = 0, after = 0;
    TRY(measure_reach(view, &before, &after));
    uint64_t bytes_before = (uint64_t)before * (uint64_t)view->bits / 8;
    uint64_t bytes_on = tn_dtype_bytes(view->dtype, after + 1);
    uint64_t start = is_address ? (uintptr_t)from->data : 0;
    if (!from->data) {
        return fail(TN_ERR_FORMAT, "expected data for shape %s, got NULL", SHAPE_TEXT(*view));
    }
    if (from->byte_offset > MAX_REACH || start > UINTPTR_MAX - from->byte_offset - bytes_on ||
        start + from->byte_offset < bytes_before) {
        return fail(TN_ERR_FORMAT, "strides %s from byte offset %" PRIu64 " leave the memory",
                    shape_format(view->rank, view->strides).text, from->byte_offset);
    }
    if (is_address) {
        desc->buffer = (char *)from->data + from->byte_offset - bytes_before;
        desc->bytes = bytes_before + bytes_on;
        desc->offset = before;
        return TN_OK;
    }
    if (from->byte_offset * 8 % (uint64_t)view->bits != 0) {
        return fail(TN_ERR_FORMAT, "expected a byte offset of whole %s elements, got %" PRIu64,
                    tn_dtype_name(view->dtype), from->byte_offset);
    }
    desc->buffer = from->data;
    desc->bytes = from->byte_offset + bytes_on;
    desc->offset = (int64_t)(from->byte_offset * 8 / (uint64_t)view->bits);
    return TN_OK;
}

/* A struct of either form. */
typedef struct offer {
    const tn_dl_tensor *tensor;
    uint64_t flags;
    tn_deleter deleter;
    void *managed;
} offer;

static tn_tensor *wrap(const offer *offered, const tn_options *options, bool device_named)
{
    const tn_dl_tensor *from = offered->tensor;
    tn_buffer_desc desc = {.size = sizeof desc,
                           .read_only = offered->flags & TN_DL_FLAG_READ_ONLY,
                           .deleter = offered->deleter,
                           .context = offered->managed};
    tn_operand view;
    if (read_dtype(from, offered->flags, options, &desc.dtype) != TN_OK ||
        read_layout(from, desc.dtype, &view) != TN_OK) {
        return NULL;
    }
    tn_device *device = find_device(options->device, device_named, from);
    if (!device ||
        (view.count > 0 &&
         locate(from, &view, dlpack_has_addresses(&device->hardware->desc), &desc) != TN_OK)) {
        return NULL;
    }
    desc.shape = tn_shape_make(view.rank, view.dims);
    desc.strides = view.strides;
    return tensor_wrap(device, &desc, true);
}

/* The producer's deleter may call Tenon, and must not replace the reason for the refusal. */
static tn_tensor *refuse(const offer *offered)
{
    saved_error reason = error_suspend();
    offered->deleter(offered->managed);
    error_resume(reason, true);
    return NULL;
}

static tn_tensor *import(const offer *offered, const tn_options *given, const char *function)
{
    tn_options options;
    if (options_read(given, function, &options) != TN_OK) {
        return refuse(offered);
    }
    bool device_named = given && given->size >= offsetof(tn_options, dtype) && given->device;
    tn_tensor *tensor = named_result(wrap(offered, &options, device_named), function);
    return tensor ? tensor : refuse(offered);
}

static void delete_versioned(void *managed)
{
    const tn_dl_versioned *self = managed;
    if (self->deleter) {
        self->deleter(managed);
    }
}

static void delete_unversioned(void *managed)
{
    const tn_dl_unversioned *self = managed;
    if (self->deleter) {
        self->deleter(managed);
    }
}

tn_tensor *tn_from_dlpack(struct DLManagedTensorVersioned *managed, const tn_options *options)
{
    const tn_dl_versioned *self = (const tn_dl_versioned *)managed;
    if (!self) {
        return null_handle_null(__func__);
    }
    offer offered = {.deleter = delete_versioned, .managed = managed};
    if (self->major != TN_DL_MAJOR) {
        /* Only the version and the deleter are in the same place in every major version. */
        error_set(TN_ERR_FORMAT,
                  "%s: expected DLPack %d.x, got %" PRIu32 ".%" PRIu32
                  "; ask the producer for version %d",
                  __func__, TN_DL_MAJOR, self->major, self->minor, TN_DL_MAJOR);
        return refuse(&offered);
    }
    offered.tensor = &self->dl_tensor;
    offered.flags = self->flags;
    return import(&offered, options, __func__);
}

tn_tensor *tn_from_dlpack_unversioned(struct DLManagedTensor *managed, const tn_options *options)
{
    const tn_dl_unversioned *self = (const tn_dl_unversioned *)managed;
    if (!self) {
        return null_handle_null(__func__);
    }
    offer offered = {.tensor = &self->dl_tensor, .deleter = delete_unversioned, .managed = managed};
    return import(&offered, options, __func__);
}
