#include "tensor/copy/to_device.h"
#include "base/error.h"
#include "runtime/memory/declarations.h"
#include "tensor/copy/read_write.h"
#include "tensor/narrowed.h"
#include "tensor/quantized.h"
#include "tensor/traced.h"

tn_tensor *tensor_copy_to(tn_device *device, const tn_tensor *tensor)
{
    const tn_operand *view = &tensor->view;
    const quantized *parts = quantized_of(tensor);
    if (!parts) {
        return tensor->phantom ? tensor_new_phantom(device, view->dtype, view->rank, view->dims)
                               : tensor_transfer(device, tensor->device, view);
    }
    tn_tensor *bytes = tensor_copy_to(device, parts->bytes);
    tn_tensor *scales = bytes ? tensor_copy_to(device, parts->scales) : NULL;
    tn_tensor *copy =
        quantized_join(device, bytes, scales, &parts->format, view->dims[parts->format.axis]);
    tn_release(bytes);
    tn_release(scales);
    return copy;
}

static tn_tensor *copy_as_shown(tn_device *device, const tn_tensor *tensor)
{
    tn_dtype shown = tensor_shown_dtype(tensor);
    tn_dtype held = device_narrowed(device, shown);
    return held == tensor->view.dtype ? tensor_showing(tensor_copy_to(device, tensor), shown)
                                      : shown_converted(device, held, tensor);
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
    tn_tensor *result = twins ? tensor_alias(tensor) : copy_as_shown(device, tensor);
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
