/* Tensors of one device in the order of their memory, so that one which overlaps another is found
 * without trying them all. */
#ifndef GRAPH_EXTENTS_H
#define GRAPH_EXTENTS_H

#include "graph/ir/containers.h"
#include "tensor/handle.h"

/* The bytes that a tensor spans. Host memory is all one space. Any other buffer is a space of its
 * own, even if it was wrapped, since otherwise no wrapped buffer could ever be state. */
typedef struct extent {
    uintptr_t space, start, end;
    uintptr_t reach;         /* the highest end of this one and those before it in its space */
    const tn_tensor *tensor; /* borrowed */
    int32_t number;          /* the caller's name for it */
} extent;

typedef LIST(extent) extent_list;

/* For a tensor that is not quantized. An empty one is left out. */
tn_status extents_add(extent_list *self, const tn_tensor *tensor, int32_t number);

/* For after the last is added. */
void extents_sort(extent_list *self);

/* Fills and sorts an empty list. Each tensor goes by its place in the array. */
tn_status extents_of(extent_list *self, const tn_tensor *const *tensors, int32_t count);

/* The number of one that may overlap the tensor and that is below `limit`, or NOT_FOUND. */
int32_t extents_find(const extent_list *self, const tn_tensor *tensor, int32_t limit);

static inline bool extents_overlap(const extent_list *self, const tn_tensor *tensor)
{
    return self->count > 0 && extents_find(self, tensor, INT32_MAX) != NOT_FOUND;
}

#endif
