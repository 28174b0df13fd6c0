/* Copying slices by indices that are in host memory. Like every copy, it is never a fallback. */
#ifndef CORE_SLICES_H
#define CORE_SLICES_H

#include "tensor/handle.h"

/* Slice number at[i] along an axis, or slice i if `at` is NULL. No index is negative. */
typedef struct slices {
    tn_operand view;
    const int64_t *at;
} slices;

/* Copies `count` slices in order, with one copy on the device for each run of neighbours. The views
 * have equal dims on the other axes, and do not overlap. */
tn_status slices_copy(tn_device *device, const slices *to, const slices *from, int32_t axis,
                      int64_t count);

/* As slices_copy, but through host memory if the slices are too small. */
tn_status slices_move(tn_device *device, const slices *to, const slices *from, int32_t axis,
                      int64_t count);

#endif
