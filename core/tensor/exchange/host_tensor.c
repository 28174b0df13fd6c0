/* Tensors into and out of host buffers. */
#include "base/error.h"
#include "base/shape.h"
#include "base/types/elements.h"
#include "tensor/exchange/host_buffer.h"
#include "tensor/exchange/wrap.h"
#include "tensor/narrowed.h"
#include "tensor/order.h"

#include <inttypes.h>
#include <stdlib.h>

static tn_host_buffer *copy_out(const tn_tensor *tensor)
{
    if (tensor_check_readable(tensor) != TN_OK) {
        return NULL;
    }
    tn_host_buffer *buffer = host_buffer_unset(tensor_shown_dtype(tensor), tensor->view.count);
    if (buffer && shown_read(tensor, buffer->memory.data) != TN_OK) {
        tn_host_buffer_release(buffer);
        return NULL;
    }
    return buffer;
}

tn_host_buffer *tn_to_host_buffer(const tn_tensor *tensor)
{
    return tensor_given(tensor, __func__) ? named_result(copy_out(tensor), __func__) : NULL;
}

static tn_status borrow(const tn_tensor *tensor, tn_host_view *out)
{
    const tn_operand *view = &tensor->view;
    TRY(tensor_check_readable(tensor));
    if (!device_has_host_memory(tensor->device)) {
        return fail(TN_ERR_DEVICE_MISMATCH,
                    "expected a tensor in host memory, got one on %s; copy it with "
                    "tn_to_host_buffer",
                    tensor->device->name);
    }
    TRY(narrowed_refuse(tensor->device, tensor->narrowed));
    if (!tensor->dense) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a contiguous tensor, got strides %s for shape %s; use tn_contiguous",
                    shape_format(view->rank, view->strides).text, SHAPE_TEXT(*view));
    }
    TRY(tensor_await_read(tensor));
    TRY(tn_device_sync(tensor->device));
    *out = (tn_host_view){view->dtype, view->count ? tn_operand_data(view) : NULL, view->count};
    return TN_OK;
}

tn_host_view tn_tensor_host_view(const tn_tensor *tensor)
{
    tn_host_view view = {0};
    if (tensor_given(tensor, __func__)) {
        named_status(borrow(tensor, &view), __func__);
    }
    return view;
}

static void release_storage(void *owned)
{
    storage_release(this_thread(), owned);
}

static tn_host_buffer *take_memory(const tn_tensor *tensor)
{
    tn_host_view view = {0};
    if (tensor_await_write(tensor) != TN_OK || borrow(tensor, &view) != TN_OK) {
        return NULL;
    }
    tn_host_memory memory = {(void *)view.data, release_storage, tensor->storage};
    tn_host_buffer *buffer = tn_host_buffer_adopt(view.dtype, memory, view.length);
    if (buffer) {
        storage_count_write(storage_retain(tensor->storage));
        elements_clear_padding(memory.data, tensor->view.bits, view.length);
    }
    return buffer;
}

tn_host_buffer *tn_into_host_buffer(tn_tensor *tensor)
{
    if (!tensor_given(tensor, __func__)) {
        return NULL;
    }
    bool own = tensor->dense && !tensor->narrowed && device_has_host_memory(tensor->device) &&
               storage_is_sole(tensor->storage) && !storage_is_read_only(tensor->storage) &&
               (tensor->view.bits >= 8 || !tensor->storage->root->wrapped);
    tn_host_buffer *buffer = own ? take_memory(tensor) : copy_out(tensor);
    if (buffer) {
        tn_release(tensor);
    }
    return named_result(buffer, __func__);
}

static tn_status check_arguments(tn_host_view view, const tn_shape *shape, const tn_device *device,
                                 const char *function)
{
    int64_t count = 0;
    if (!device) {
        return null_handle(function);
    }
    TRY(host_view_check(view, function));
    TRY(named_status(shape_check(shape->rank, shape->dims, &count), function));
    if (count != view.length) {
        return fail(TN_ERR_SHAPE, "%s: expected a shape of %" PRId64 " elements, got %s", function,
                    view.length, SHAPE_TEXT(*shape));
    }
    return TN_OK;
}

tn_tensor *tn_from_host_view(tn_host_view view, tn_shape shape, tn_device *device)
{
    if (check_arguments(view, &shape, device, __func__) != TN_OK) {
        return NULL;
    }
    return named_result(shown_from_host(device, view.dtype, shape.rank, shape.dims, view.data),
                        __func__);
}

tn_tensor *tn_from_host_buffer(tn_host_buffer *buffer, tn_shape shape, tn_device *device)
{
    if (!buffer) {
        return null_handle_null(__func__);
    }
    if (check_arguments(tn_host_buffer_view(buffer), &shape, device, __func__) != TN_OK) {
        return NULL;
    }
    tn_buffer_desc desc = {.dtype = buffer->dtype,
                           .buffer = buffer->memory.data,
                           .bytes = tn_dtype_bytes(buffer->dtype, buffer->length),
                           .shape = shape,
                           .deleter = buffer->memory.deleter,
                           .context = buffer->memory.context};
    bool in_place =
        device_has_host_memory(device) && device_narrowed(device, desc.dtype) == desc.dtype;
    tn_tensor *tensor =
        in_place ? tensor_wrap(device, &desc, !desc.deleter)
                 : shown_from_host(device, desc.dtype, shape.rank, shape.dims, desc.buffer);
    if (tensor) {
        buffer->memory.deleter = in_place ? NULL : desc.deleter;
        tn_host_buffer_release(buffer);
    }
    return named_result(tensor, __func__);
}
