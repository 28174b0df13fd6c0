#include "tensor/exchange/wrap.h"
#include "base/error.h"
#include "base/layout.h"
#include "base/shape.h"
#include "runtime/loader/isolation.h"
#include "tensor/exchange/dlpack.h"
#include "tensor/narrowed.h"

#include <inttypes.h>

static tn_status make_view(const tn_device *device, const tn_buffer_desc *desc, tn_operand *view)
{
    int64_t count = 0;
    if (!device->hardware->helper_maps_files || !desc->file || !desc->read_only || !desc->bytes) {
        TRY(isolation_refuse(device->backend, "way to wrap a buffer"));
    }
    TRY(device_check_storage(device, desc->dtype));
    TRY(narrowed_refuse(device, device_narrowed(device, desc->dtype) != desc->dtype));
    TRY(shape_check(desc->shape.rank, desc->shape.dims, &count));
    layout_init(view, desc->dtype, desc->shape.rank, desc->shape.dims);
    if (count == 0) {
        return TN_OK;
    }
    /* The stride of an axis of size 1 means nothing, so whatever it is stays out of all sums. */
    for (int32_t axis = 0; desc->strides && axis < view->rank; axis++) {
        view->strides[axis] = view->dims[axis] > 1 ? desc->strides[axis] : view->strides[axis];
    }
    view->offset = desc->offset;
    if (!desc->buffer) {
        return fail(TN_ERR_INVALID_ARGUMENT, "expected a buffer for shape %s, got NULL",
                    SHAPE_TEXT(*view));
    }
    /* No memory is this large, and the bit offsets of a view stay far from overflow. */
    if (desc->bytes > (size_t)1 << 59 || !layout_fits(view, desc->bytes)) {
        return fail(TN_ERR_SHAPE,
                    "%s %s with strides %s and offset %" PRId64
                    " does not fit a buffer of %zu bytes",
                    tn_dtype_name(view->dtype), SHAPE_TEXT(*view),
                    shape_format(view->rank, view->strides).text, view->offset, desc->bytes);
    }
    if ((dlpack_has_addresses(&device->hardware->desc) || device->hardware->isolation) &&
        view->bits > 8 && (uintptr_t)desc->buffer % (uintptr_t)(view->bits / 8) != 0) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected an address that is a multiple of %d for %s, got %p; copy the data "
                    "with tn_from_bytes",
                    view->bits / 8, tn_dtype_name(view->dtype), desc->buffer);
    }
    if (!view_is_well_packed(view)) {
        return fail(TN_ERR_UNSUPPORTED_DTYPE,
                    "%s is packed, so it must be contiguous from a byte boundary",
                    tn_dtype_name(view->dtype));
    }
    return TN_OK;
}

/* On an isolated device the buffer is the helper's. */
static storage *lend(tn_device *device, const tn_buffer_desc *desc)
{
    const isolation *isolated = device->hardware->isolation;
    storage *lent = storage_wrap(device, isolated ? NULL : desc->buffer, desc->bytes);
    if (lent && isolated &&
        isolated->map_file(device, *desc->file, desc->file_offset, desc->bytes, &lent->buffer) !=
            TN_OK) {
        lent->buffer = NULL;
        storage_release(this_thread(), lent);
        return NULL;
    }
    return lent;
}

tn_tensor *tensor_wrap(tn_device *device, const tn_buffer_desc *desc, bool shared)
{
    tn_operand view;
    if (make_view(device, desc, &view) != TN_OK) {
        return NULL;
    }
    storage *lent = lend(device->plain, desc);
    tn_tensor *tensor = lent ? tensor_adopt(device, lent, &view) : NULL;
    if (tensor) {
        tensor->storage->read_only = desc->read_only;
        tensor->storage->deleter = desc->deleter;
        tensor->storage->page_out = device_has_host_memory(device) ? desc->page_out : NULL;
        tensor->storage->context = desc->context;
        tensor->storage->lent = shared && !desc->read_only && device_has_host_memory(device);
    }
    return tensor;
}
