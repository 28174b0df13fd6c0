#include "tensor/overlap.h"
#include "base/layout.h"
#include "tensor/quantized.h"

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
        return a->storage->root->wrapped || b->storage->root->wrapped;
    }
    byte_range first = layout_span(&a->view);
    byte_range second = layout_span(&b->view);
    first.start += addresses ? (uintptr_t)a->view.buffer : 0;
    second.start += addresses ? (uintptr_t)b->view.buffer : 0;
    return first.start < second.start + second.bytes && second.start < first.start + first.bytes;
}
