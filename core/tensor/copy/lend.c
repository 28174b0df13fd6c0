#include "tensor/copy/lend.h"
#include "base/layout.h"
#include "tensor/quantized.h"

tn_tensor *view_lend(tn_device *to, const tn_operand *view)
{
    if (view->count == 0) {
        return tensor_new(to, view->dtype, view->rank, view->dims);
    }
    if (device_check_storage(to, view->dtype) != TN_OK) {
        return NULL;
    }
    byte_range span = layout_span(view);
    storage *lent = storage_wrap(to->plain, view->buffer, span.start + span.bytes);
    return lent ? tensor_adopt(to, lent, view) : NULL;
}

tn_tensor *tensor_lend(tn_device *to, const tn_tensor *tensor)
{
    const quantized *parts = quantized_of(tensor);
    if (!parts) {
        return view_lend(to, &tensor->view);
    }
    tn_tensor *bytes = tensor_lend(to, parts->bytes);
    tn_tensor *scales = bytes ? tensor_lend(to, parts->scales) : NULL;
    tn_tensor *whole =
        quantized_join(to, bytes, scales, &parts->format, tensor->view.dims[parts->format.axis]);
    tn_release(bytes);
    tn_release(scales);
    return whole;
}

static void release_owner(void *owner)
{
    storage_release(this_thread(), owner);
}

tn_tensor *constant_lend(tn_device *to, const tn_operand *view, storage *owner)
{
    tn_tensor *lent = view_lend(to, view);
    if (lent && view->count > 0) {
        lent->storage->context = storage_retain(owner);
        lent->storage->deleter = release_owner;
        storage_freeze(lent->storage);
    }
    return lent;
}
