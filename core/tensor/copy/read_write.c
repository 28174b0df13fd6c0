#include "tensor/copy/read_write.h"
#include "base/error.h"
#include "base/layout.h"
#include "base/types/elements.h"
#include "base/types/scalar.h"
#include "tensor/copy/copy.h"
#include "tensor/copy/staging.h"

/* A dense copy on the device spares the download of every gap. It is only a shortcut, so NULL
 * leaves no error behind. */
static tn_tensor *compact_by_kernel(tn_device *device, const tn_operand *view)
{
    if (device_has_host_memory(device) ||
        !device->hardware->kernels.first[TN_OP_ASSIGN][view->dtype]) {
        return NULL;
    }
    saved_error earlier = error_suspend();
    tn_tensor *dense = tensor_new(device, view->dtype, view->rank, view->dims);
    error_resume(earlier, true);
    return dense;
}

tn_status view_read(tn_device *device, const tn_operand *view, void *out)
{
    device = device->plain;
    TRY(device_check(device));
    if (layout_is_dense(view)) {
        TRY(transfer_download(out, view_address(device, view),
                              tn_dtype_bytes(view->dtype, view->count)));
        elements_clear_padding(out, view->bits, view->count);
        return TN_OK;
    }
    tn_tensor *dense = compact_by_kernel(device, view);
    if (dense) {
        tn_status status = view_copy(device, &dense->view, view);
        status = status == TN_OK ? view_read(device, &dense->view, out) : status;
        tn_release(dense);
        return status;
    }
    tn_operand in_memory;
    layout_init(&in_memory, view->dtype, view->rank, view->dims);
    in_memory.buffer = out;
    return staged_read(device, &in_memory, view);
}

tn_status view_write(tn_device *device, const tn_operand *view, const void *data)
{
    device = device->plain;
    if (layout_is_dense(view) && view->bits >= 8) {
        return transfer_upload(view_address(device, view), data,
                               tn_dtype_bytes(view->dtype, view->count));
    }
    tn_operand in_memory;
    layout_init(&in_memory, view->dtype, view->rank, view->dims);
    in_memory.buffer = (void *)data;
    return staged_write(device, view, &in_memory);
}

tn_status view_read_scalar(tn_device *device, const tn_operand *view, int64_t offset,
                           tn_scalar *out)
{
    int64_t first = view->bits < 8 ? offset - offset % 4 : offset; /* on a byte boundary */
    uint64_t word = 0;
    device_address place = {device->plain, view->buffer, (size_t)first * (size_t)view->bits / 8};
    TRY(transfer_download(&word, place, tn_dtype_bytes(view->dtype, offset - first + 1)));
    *out = scalar_decode(view->dtype, element_load(&word, view->bits, offset - first));
    return TN_OK;
}

tn_tensor *tensor_from_host(tn_device *device, tn_dtype dtype, int32_t rank, const int64_t *dims,
                            const void *data)
{
    tn_tensor *tensor = tensor_new(device, dtype, rank, dims);
    if (!tensor) {
        return NULL;
    }
    return tensor_if_ok(tensor, transfer_upload(view_address(device, &tensor->view), data,
                                                tn_dtype_bytes(dtype, tensor->view.count)));
}

static tn_status transfer_into(const tn_tensor *result, tn_device *from, const tn_operand *view)
{
    tn_device *to = result->device->plain;
    if (layout_is_dense(view)) {
        return transfer_copy(view_address(to, &result->view), view_address(from, view),
                             tn_dtype_bytes(view->dtype, view->count));
    }
    if (device_has_host_memory(from)) {
        TRY(tn_device_sync(from));
        return staged_write(to, &result->view, view);
    }
    if (device_has_host_memory(to)) {
        TRY(tn_device_sync(to));
        return view_read(from, view, result->view.buffer);
    }
    tn_tensor *dense = tensor_copy_of(from, view);
    tn_status status = dense ? transfer_into(result, from, &dense->view) : failed();
    tn_release(dense);
    return status;
}

tn_tensor *tensor_transfer(tn_device *to, tn_device *from, const tn_operand *view)
{
    tn_tensor *result = tensor_new(to, view->dtype, view->rank, view->dims);
    return result ? tensor_if_ok(result, transfer_into(result, from->plain, view)) : NULL;
}
