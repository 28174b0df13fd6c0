#include "tensor/handle.h"
#include "base/error.h"
#include "base/layout.h"
#include "base/log.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "runtime/memory/allocator.h"
#include "tensor/handle_pool.h"
#include "tensor/order.h"

const tn_tensor no_tensor;

const tn_tensor *tn_no_tensor(void)
{
    return &no_tensor;
}

bool tensor_given(const tn_tensor *tensor, const char *function)
{
    if (!tensor) {
        error_null_handle(function);
    } else if (tensor == &no_tensor) {
        error_set(TN_ERR_INVALID_ARGUMENT, "%s: expected a tensor, got TN_NO_TENSOR", function);
    } else {
        return device_check_not_released(tensor->device) == TN_OK || named_result(NULL, function);
    }
    return false;
}

static void join(tn_tensor *tensor, scope *to)
{
    tensor->scope = to;
    if (to) {
        tensor->next = to->first;
        tensor->link = &to->first;
        if (to->first) {
            to->first->link = &tensor->next;
        }
        to->first = tensor;
    }
}

static void leave(tn_tensor *tensor)
{
    if (tensor->scope) {
        *tensor->link = tensor->next;
        if (tensor->next) {
            tensor->next->link = tensor->link;
        }
    }
}

void tensor_move(tn_tensor *tensor, scope *to)
{
    leave(tensor);
    join(tensor, to);
}

/* False, after it has given up the reference, if there is no memory for a handle. */
static NOINLINE bool make_pool_ready(thread_state *thread, storage *owned)
{
    if (handle_pool_refill(&thread->handles)) {
        return true;
    }
    storage_release(thread, owned);
    error_set(TN_ERR_OUT_OF_MEMORY, "no host memory is left for a tensor's handle");
    return false;
}

/* Takes over the reference. The caller sets the view. */
static ALWAYS_INLINE tn_tensor *handle_new(tn_device *device, storage *owned, bool dense,
                                           bool phantom)
{
    thread_state *thread = this_thread();
    if (UNLIKELY(!handle_pool_is_ready(&thread->handles)) && !make_pool_ready(thread, owned)) {
        return NULL;
    }
    tn_tensor *tensor = handle_pool_take(&thread->handles);
    tensor->device = device;
    tensor->storage = owned;
    tensor->dense = dense;
    tensor->phantom = phantom;
    tensor->is_writer = false;
    tensor->narrowed = false;
    tensor->history = NULL;
    tensor->quantized = NULL;
    join(tensor, thread->scope);
    return tensor;
}

static tn_tensor *make(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims,
                       bool phantom)
{
    int64_t count = 0;
    if (shape_check(rank, dims, &count) != TN_OK || device_check_storage(device, dtype) != TN_OK) {
        return NULL;
    }
    size_t bytes = tn_dtype_bytes(dtype, count);
    if (bytes == SIZE_MAX) {
        return fail_null(TN_ERR_SHAPE, "shape %s of %s takes more bytes than 64 bits can count",
                         shape_format(rank, dims).text, tn_dtype_name(dtype));
    }
    storage *owned = storage_new(this_thread(), device, phantom ? 0 : bytes);
    tn_tensor *tensor = owned ? handle_new(device, owned, !phantom, phantom) : NULL;
    if (tensor) {
        layout_init(&tensor->view, dtype, rank, dims);
        tensor->view.buffer = tensor->storage->buffer;
    }
    return tensor;
}

tn_tensor *tensor_new(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims)
{
    return make(device, dtype, rank, dims, false);
}

tn_tensor *tensor_new_phantom(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims)
{
    return make(device, dtype, rank, dims, true);
}

static NOINLINE tn_tensor *tensor_new_unusual(tn_device *device, tn_dtype dtype, tn_shape shape)
{
    return tensor_new(device, dtype, shape.rank, shape.dims);
}

tn_tensor *tensor_new_counted(tn_device *device, tn_dtype dtype, const tn_shape *shape,
                              int64_t count)
{
    /* The usual count is from 1 to 2^56, where no count of bits overflows. */
    if (UNLIKELY((uint64_t)(count - 1) >> 56)) {
        return tensor_new_unusual(device, dtype, *shape);
    }
    size_t bytes = ((size_t)count * (size_t)dtype_table[dtype].bits + 7) / 8;
    storage *owned = storage_new(this_thread(), device, bytes);
    tn_tensor *tensor = LIKELY(owned) ? handle_new(device, owned, true, false) : NULL;
    if (LIKELY(tensor)) {
        layout_init_counted(&tensor->view, dtype, shape, count);
        tensor->view.buffer = owned->buffer;
    }
    return tensor;
}

tn_tensor *tensor_alias(const tn_tensor *base)
{
    tn_tensor *tensor =
        handle_new(base->device, storage_retain(base->storage), base->dense, base->phantom);
    if (LIKELY(tensor)) {
        tensor->narrowed = base->narrowed;
        layout_copy(&tensor->view, &base->view);
        if (UNLIKELY(base->quantized)) {
            refcount_retain(tensor->quantized = base->quantized);
        }
    }
    return tensor;
}

tn_tensor *tensor_hold(const tn_tensor *base)
{
    tn_tensor *tensor = tensor_alias(base);
    if (tensor) {
        tensor->device = base->device->plain;
        tensor_move(tensor, NULL);
    }
    return tensor;
}

void tensor_view_changed(tn_tensor *tensor)
{
    tensor->dense = !tensor->phantom && layout_is_dense(&tensor->view);
}

tn_tensor *tensor_adopt(tn_device *device, storage *owned, const tn_operand *view)
{
    tn_tensor *tensor = handle_new(device, owned, false, false);
    if (tensor) {
        tensor->view = *view;
        tensor->view.buffer = tensor->storage->buffer;
        tensor_view_changed(tensor);
    }
    return tensor;
}

void tensor_set_writer(tn_tensor *tensor, bool is_writer)
{
    if (tensor->is_writer != is_writer) {
        tensor->is_writer = is_writer;
        (is_writer ? storage_add_writer : storage_remove_writer)(tensor->storage);
        if (!is_writer && device_shares(tensor->device)) {
            tensor_note_outside_write(tensor);
        }
    }
}

tn_tensor *tn_clone(const tn_tensor *tensor)
{
    tn_tensor *clone = tensor_given(tensor, __func__) ? tensor_alias(tensor) : NULL;
    if (clone && tensor->history) {
        refcount_retain(&tensor->history->base);
        clone->history = tensor->history;
        clone->history_output = tensor->history_output;
    }
    return clone;
}

/* tn_release has no result, so the mistake goes to the log as well. */
static COLD void refuse_release(const tn_tensor *tensor)
{
    if (tensor != &no_tensor) {
        error_set(TN_ERR_INVALID_ARGUMENT, "tn_release: %s", RELEASED_HANDLE_MESSAGE);
        log_write(TN_LOG_ERROR, TN_LOG_ERROR, "%s", tn_last_error());
    }
}

/* Returns the reference that the handle had. */
static ALWAYS_INLINE storage *mark_released(tn_tensor *tensor)
{
    storage *owned = tensor->storage;
    leave(tensor);
    tensor->device = &released_device;
    tensor->storage = NULL;
    return owned;
}

static NOINLINE void release_in_full(thread_state *thread, tn_tensor *tensor)
{
    if (!tensor->storage) {
        refuse_release(tensor);
        return;
    }
    tensor_set_writer(tensor, false);
    storage *owned = mark_released(tensor);
    refcount_release((refcounted *)tensor->history);
    refcount_release(tensor->quantized);
    handle_pool_put(&thread->handles, tensor);
    storage_release(thread, owned);
}

/* The usual handle takes a path that calls nothing before its end, and so saves no registers. */
void tn_release(tn_tensor *tensor)
{
    if (!tensor) {
        return;
    }
    thread_state *thread = this_thread();
    if (UNLIKELY(!tensor->storage || ((uintptr_t)tensor->history | (uintptr_t)tensor->quantized) ||
                 tensor->is_writer || !handle_pool_has_room(&thread->handles))) {
        release_in_full(thread, tensor);
        return;
    }
    storage *owned = mark_released(tensor);
    handle_pool_append(&thread->handles, tensor);
    storage_release(thread, owned);
}

tn_status tensor_check_readable(const tn_tensor *tensor)
{
    if (tensor->quantized && !tensor->phantom) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "expected a plain dtype, got qfloat; use tn_dequantize, or tn_quantized_values "
                    "and tn_quantized_scales");
    }
    return tensor_check_real(tensor);
}

tn_status tensor_check_real(const tn_tensor *tensor)
{
    if (tensor->phantom && tensor->storage->recorder) {
        return fail(TN_ERR_PHANTOM,
                    "expected a tensor with values, got a traced %s, which has none while it is "
                    "recorded; make it an output with tn_graph_output, and read that after a run",
                    SHAPE_TEXT(tensor->view));
    }
    if (tensor->phantom) {
        return fail(TN_ERR_PHANTOM,
                    "expected a tensor with storage, got a phantom %s, which has no values",
                    SHAPE_TEXT(tensor->view));
    }
    return TN_OK;
}

bool view_is_well_packed(const tn_operand *view)
{
    return view->bits >= 8 || view->count == 0 ||
           (layout_is_dense(view) && view->offset % 8 * view->bits % 8 == 0);
}

tn_status view_check_packing(const tn_operand *view)
{
    if (!view_is_well_packed(view)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "%s is packed, so a view of it must be contiguous from a byte boundary; cast "
                    "it to a wider dtype first",
                    tn_dtype_name(view->dtype));
    }
    return TN_OK;
}
