/* Copies between a tensor and a host buffer that do not block. */
#include "base/shape.h"
#include "base/types/elements.h"
#include "runtime/memory/sharing.h"
#include "tensor/copy/bytes.h"
#include "tensor/copy/copy.h"
#include "tensor/exchange/host_buffer.h"
#include "tensor/exchange/pinned.h"
#include "tensor/order.h"

#include <inttypes.h>
#include <tenon/stream.h>

static tn_status check_pair(const tn_tensor *tensor, const tn_host_buffer *buffer)
{
    TRY(tensor_check_readable(tensor));
    if (tensor_shown_dtype(tensor) != buffer->dtype) {
        return fail(TN_ERR_DTYPE_MISMATCH, "expected a buffer of the tensor's dtype %s, got %s",
                    tn_dtype_name(tensor_shown_dtype(tensor)), tn_dtype_name(buffer->dtype));
    }
    if (tensor->view.count != buffer->length) {
        return fail(TN_ERR_SHAPE,
                    "expected a buffer of %" PRId64 " elements, for shape %s, got %" PRId64,
                    tensor->view.count, SHAPE_TEXT(tensor->view), buffer->length);
    }
    return device_check(tensor->device->plain);
}

/* Narrowed and packed elements need the host's work, which cannot be queued. */
static bool can_be_queued(const tn_tensor *tensor, const tn_host_buffer *buffer)
{
    return buffer->pinned && buffer->pinned->device->hardware == tensor->device->hardware &&
           !tensor->narrowed && tensor->view.bits >= 8 && buffer->length > 0;
}

static size_t bytes_of(const tn_host_buffer *buffer)
{
    return tn_dtype_bytes(buffer->dtype, buffer->length);
}

static tn_status queue_copy(const tn_tensor *dense, tn_host_buffer *buffer, bool upward)
{
    device_address place = view_address(dense->device, &dense->view);
    tn_device *device = place.device;
    const tn_context *at = &device->stream->context;
    const tn_stream_backend *plugin = streams_of(device);
    pinned_memory *pinned = buffer->pinned;
    const tn_pinned *memory = &pinned->memory;
    size_t bytes = bytes_of(buffer);
    TRY(mark_hold_back(pinned->last_copy, device));
    tn_status status = PLUGIN_CALL(
        device, upward ? plugin->upload_pinned(at, place.buffer, place.offset, memory, 0, bytes)
                       : plugin->download_pinned(at, place.buffer, place.offset, memory, 0, bytes));
    mark_release(pinned->last_copy);
    pinned->last_copy = mark_now(device);
    return status;
}

static tn_status queue_upload(const tn_tensor *to, tn_host_buffer *from)
{
    if (to->dense) {
        return queue_copy(to, from, true);
    }
    tn_tensor *dense = tensor_new(to->device, to->view.dtype, to->view.rank, to->view.dims);
    tn_status status = dense ? queue_copy(dense, from, true) : failed();
    status = status == TN_OK ? view_copy(to->device, &to->view, &dense->view) : status;
    tn_release(dense);
    return status;
}

static tn_status upload(tn_tensor *to, tn_host_buffer *from)
{
    TRY(check_pair(to, from));
    if (!can_be_queued(to, from)) {
        TRY(pinned_wait(from->pinned));
        return tensor_write_bytes(to, from->memory.data, bytes_of(from));
    }
    TRY(tensor_check_assignable(to));
    if (from->dtype == TN_BOOL) {
        TRY(pinned_wait(from->pinned));
        TRY(elements_check(from->memory.data, from->dtype, from->length));
    }
    /* A stream that takes the tensor later then waits for this copy, and not for the next ones. */
    TRY(to->device->hardware->first->next_view ? sharing_join(to->storage) : TN_OK);
    TRY(tensor_await_write(to));
    storage_count_write(to->storage);
    tn_status status = queue_upload(to, from);
    tensor_note_use(to, true);
    return status;
}

tn_status tn_upload_async(tn_tensor *to, tn_host_buffer *from)
{
    if (!tensor_given(to, __func__)) {
        return failed();
    }
    return from ? named_status(upload(to, from), __func__) : null_handle(__func__);
}

static tn_status download(tn_host_buffer *to, const tn_tensor *from)
{
    TRY(check_pair(from, to));
    if (!can_be_queued(from, to)) {
        TRY(pinned_wait(to->pinned));
        return tensor_read_bytes(from, to->memory.data, bytes_of(to));
    }
    TRY(tensor_await_read(from));
    tn_tensor *dense = from->dense ? tensor_alias(from) : tensor_copy_of(from->device, &from->view);
    tn_status status = dense ? queue_copy(dense, to, false) : failed();
    tn_release(dense);
    tensor_note_use(from, false);
    return status;
}

tn_status tn_download_async(tn_host_buffer *to, const tn_tensor *from)
{
    if (!tensor_given(from, __func__)) {
        return failed();
    }
    return to ? named_status(download(to, from), __func__) : null_handle(__func__);
}
