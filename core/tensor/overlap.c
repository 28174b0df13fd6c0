#include "tensor/overlap.h"
#include "base/layout.h"
#include "tensor/quantized.h"

#include <stdlib.h>

static size_t stride_bytes(const tn_operand *view, int32_t axis)
{
    return view->dims[axis] > 1 ? (size_t)llabs(view->strides[axis]) * (size_t)view->bits / 8 : 0;
}

/* How many bytes of each period the view reaches over, from its lowest address. */
static size_t width_in_period(const tn_operand *view, size_t period)
{
    size_t width = (size_t)view->bits / 8;
    for (int32_t axis = 0; axis < view->rank; axis++) {
        size_t stride = stride_bytes(view, axis);
        width += stride % period ? stride * (size_t)(view->dims[axis] - 1) : 0;
    }
    return width;
}

/* Whether each keeps to its own part of every period, as two blocks of columns do of every row. The
 * periods that it tries are the strides of `a`. */
static bool interleave(const tn_operand *a, size_t a_start, const tn_operand *b, size_t b_start)
{
    for (int32_t axis = 0; axis < a->rank && a->bits >= 8 && b->bits >= 8; axis++) {
        size_t period = stride_bytes(a, axis);
        size_t gap = period ? (b_start % period + period - a_start % period) % period : 0;
        if (gap && width_in_period(a, period) <= gap &&
            width_in_period(b, period) <= period - gap) {
            return true;
        }
    }
    return false;
}

bool tensors_may_overlap(const tn_tensor *a, const tn_tensor *b)
{
    const quantized *parts = quantized_of(a);
    if (parts) {
        return tensors_may_overlap(b, parts->bytes) || tensors_may_overlap(b, parts->scales);
    }
    if (b->quantized) {
        return tensors_may_overlap(b, a);
    }
    if (a->phantom || b->phantom || a->view.count == 0 || b->view.count == 0) {
        return false;
    }
    bool addresses = device_has_host_memory(a->device);
    if (!addresses && a->view.buffer != b->view.buffer) {
        return (a->storage->root->wrapped || b->storage->root->wrapped) &&
               !a->device->hardware->isolation; /* where only read-only files are wrapped */
    }
    byte_range first = layout_span(&a->view);
    byte_range second = layout_span(&b->view);
    first.start += addresses ? (uintptr_t)a->view.buffer : 0;
    second.start += addresses ? (uintptr_t)b->view.buffer : 0;
    return first.start < second.start + second.bytes && second.start < first.start + first.bytes &&
           !interleave(&a->view, first.start, &b->view, second.start) &&
           !interleave(&b->view, second.start, &a->view, first.start);
}
