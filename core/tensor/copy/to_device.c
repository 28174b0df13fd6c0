#include "tensor/copy/to_device.h"
#include "base/error.h"
#include "runtime/memory/declarations.h"
#include "tensor/copy/read_write.h"
#include "tensor/narrowed.h"
#include "tensor/order.h"
#include "tensor/quantized.h"
#include "tensor/traced.h"

/* `move` takes a plain tensor with values to the device. */
static tn_tensor *move_parts(tn_device *device, const tn_tensor *tensor,
                             tn_tensor *(*move)(tn_device *, const tn_tensor *))
{
    const tn_operand *view = &tensor->view;
    const quantized *parts = quantized_of(tensor);
    if (!parts) {
        return tensor->phantom ? tensor_new_phantom(device, view->dtype, view->rank, view->dims)
                               : move(device, tensor);
    }
    tn_tensor *bytes = move_parts(device, parts->bytes, move);
    tn_tensor *scales = bytes ? move_parts(device, parts->scales, move) : NULL;
    tn_tensor *copy =
        quantized_join(device, bytes, scales, &parts->format, view->dims[parts->format.axis]);
    tn_release(bytes);
    tn_release(scales);
    return copy;
}

static tn_tensor *copy_part(tn_device *device, const tn_tensor *part)
{
    return tensor_transfer(device, part->device, &part->view);
}

tn_tensor *tensor_copy_to(tn_device *device, const tn_tensor *tensor)
{
    return move_parts(device, tensor, copy_part);
}

static tn_tensor *share_part(tn_device *device, const tn_tensor *part)
{
    storage *shared = storage_for_stream(part->storage, device->plain);
    return shared ? tensor_adopt(device, shared, &part->view) : NULL;
}

static tn_tensor *copy_as_shown(tn_device *device, const tn_tensor *tensor)
{
    tn_dtype shown = tensor_shown_dtype(tensor);
    tn_dtype held = device_narrowed(device, shown);
    return held == tensor->view.dtype ? tensor_showing(tensor_copy_to(device, tensor), shown)
                                      : shown_converted(device, held, tensor);
}

static tn_tensor *on_other_device(tn_device *device, const tn_tensor *tensor)
{
    if (device->hardware == tensor->device->hardware) {
        return tensor_showing(move_parts(device, tensor, share_part), tensor_shown_dtype(tensor));
    }
    if (tensor_await_read(tensor) != TN_OK) {
        return NULL;
    }
    tn_tensor *copy = copy_as_shown(device, tensor);
    tensor_note_use(tensor, false);
    return copy;
}

static tn_status check_movable(const tn_tensor *tensor)
{
    if (recorder_of(tensor)) {
        return fail(TN_ERR_PHANTOM,
                    "a graph runs on one device, so a traced tensor cannot leave %s; make it an "
                    "output, and move that after a run",
                    tensor->device->name);
    }
    return storage_check_undeclared(tensor->storage);
}

tn_tensor *tn_to_device(const tn_tensor *tensor, tn_device *device)
{
    if (!tensor_given(tensor, __func__) || !device) {
        return null_handle_null(__func__);
    }
    if (device == tensor->device) {
        return tn_clone(tensor);
    }
    bool twins = device->plain == tensor->device->plain;
    if (!twins && check_movable(tensor) != TN_OK) {
        return named_result(NULL, __func__);
    }
    tn_tensor *result = twins ? tensor_alias(tensor) : on_other_device(device, tensor);
    if (result) {
        result->device = device;
    }
    if (result && tensor->history && device != device->plain &&
        tensor->history->follow(tensor, result) != TN_OK) {
        tn_release(result);
        result = NULL;
    }
    return named_result(result, __func__);
}
