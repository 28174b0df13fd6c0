#include "graph/ir/extents.h"
#include "base/layout.h"
#include "tensor/overlap.h"

#include <stdlib.h>

static extent extent_of(const tn_tensor *tensor, int32_t number)
{
    bool addresses = device_has_host_memory(tensor->device);
    uintptr_t buffer = (uintptr_t)tensor->view.buffer;
    byte_range span = layout_span(&tensor->view);
    uintptr_t start = span.start + (addresses ? buffer : 0);
    uintptr_t end = start + span.bytes;
    return (extent){addresses ? 0 : buffer, start, end, end, tensor, number};
}

tn_status extents_add(extent_list *self, const tn_tensor *tensor, int32_t number)
{
    return tensor->view.count > 0 ? LIST_PUSH(*self, extent_of(tensor, number)) : TN_OK;
}

static int by_place(const void *left, const void *right)
{
    const extent *a = left;
    const extent *b = right;
    return a->space != b->space ? (a->space > b->space) - (a->space < b->space)
                                : (a->start > b->start) - (a->start < b->start);
}

void extents_sort(extent_list *self)
{
    if (self->count > 1) {
        qsort(self->items, (size_t)self->count, sizeof(extent), by_place);
    }
    for (int32_t i = 1; i < self->count; i++) {
        const extent *before = &self->items[i - 1];
        if (before->space == self->items[i].space && before->reach > self->items[i].reach) {
            self->items[i].reach = before->reach;
        }
    }
}

tn_status extents_of(extent_list *self, const tn_tensor *const *tensors, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        TRY(extents_add(self, tensors[i], i));
    }
    extents_sort(self);
    return TN_OK;
}

/* How many begin before this place. */
static int32_t count_before(const extent_list *self, const extent *place)
{
    int32_t low = 0;
    for (int32_t high = self->count; low < high;) {
        int32_t middle = low + (high - low) / 2;
        if (by_place(&self->items[middle], place) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

int32_t extents_find(const extent_list *self, const tn_tensor *tensor, int32_t limit)
{
    if (tensor->view.count == 0) {
        return NOT_FOUND;
    }
    extent own = extent_of(tensor, 0);
    for (int32_t i = count_before(self, &(extent){.space = own.space, .start = own.end}) - 1;
         i >= 0 && self->items[i].space == own.space && self->items[i].reach > own.start; i--) {
        if (self->items[i].number < limit && tensors_may_overlap(tensor, self->items[i].tensor)) {
            return self->items[i].number;
        }
    }
    return NOT_FOUND;
}
