#include "tensor/copy/bytes.h"
#include "base/platform/float_modes.h"
#include "base/shape.h"
#include "base/types/elements.h"
#include "tensor/copy/read_write.h"
#include "tensor/narrowed.h"
#include "tensor/order.h"

/* Whether `memory` can hold exactly the tensor's elements. */
static tn_status check_host_memory(const tn_tensor *tensor, const void *memory, size_t bytes)
{
    const tn_operand *view = &tensor->view;
    size_t needed = tn_dtype_bytes(tensor_shown_dtype(tensor), view->count);
    TRY(tensor_check_readable(tensor));
    if (bytes != needed || needed == SIZE_MAX) {
        return fail(TN_ERR_SHAPE, "expected room for exactly %zu bytes, for %s %s, got %zu", needed,
                    tn_dtype_name(tensor_shown_dtype(tensor)), SHAPE_TEXT(*view), bytes);
    }
    if (!memory && bytes > 0) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected memory for the elements, got NULL");
    }
    return TN_OK;
}

tn_status tensor_read_bytes(const tn_tensor *tensor, void *out, size_t bytes)
{
    TRY(check_host_memory(tensor, out, bytes));
    return shown_read(tensor, out);
}

tn_status tn_to_bytes(const tn_tensor *tensor, void *out, size_t bytes)
{
    return tensor_given(tensor, __func__)
               ? named_status(tensor_read_bytes(tensor, out, bytes), __func__)
               : failed();
}

tn_status tensor_check_assignable(const tn_tensor *tensor)
{
    if (!tn_tensor_is_writable(tensor) || tensor->device != tensor->device->plain) {
        return fail(TN_ERR_READ_ONLY,
                    "expected a writable tensor on a plain device, got one that "
                    "is read-only, is frozen, overlaps itself or is on a twin device");
    }
    return TN_OK;
}

tn_status tensor_write_bytes(tn_tensor *tensor, const void *data, size_t bytes)
{
    const tn_operand *view = &tensor->view;
    TRY(check_host_memory(tensor, data, bytes));
    TRY(tensor_check_assignable(tensor));
    TRY(elements_check(data, view->dtype, view->count));
    TRY(device_check(tensor->device));
    TRY(tensor_await_write(tensor));
    storage_count_write(tensor->storage);
    tn_status status = shown_write(tensor, data);
    tensor_note_use(tensor, true);
    return status;
}

tn_status tn_assign_bytes(tn_tensor *tensor, const void *data, size_t bytes)
{
    return tensor_given(tensor, __func__)
               ? named_status(tensor_write_bytes(tensor, data, bytes), __func__)
               : failed();
}

static NOINLINE tn_status to_scalar(const tn_tensor *tensor, tn_scalar *out)
{
    TRY(tensor_check_readable(tensor));
    if (tensor->view.count != 1) {
        return fail(TN_ERR_SHAPE, "expected one element, got shape %s", SHAPE_TEXT(tensor->view));
    }
    if (!out) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a scalar to write to, got NULL");
    }
    TRY(tensor_await_read(tensor));
    return view_read_scalar(tensor->device, &tensor->view, tensor->view.offset, out);
}

tn_status tn_to_scalar(const tn_tensor *tensor, tn_scalar *out)
{
    if (!tensor_given(tensor, __func__)) {
        return failed();
    }
    float_modes callers = float_modes_enter();
    tn_status status = to_scalar(tensor, out);
    float_modes_leave(callers);
    return named_status(status, __func__);
}
