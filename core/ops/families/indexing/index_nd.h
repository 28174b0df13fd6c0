/* What the tuples of gather_nd and scatter_nd pick, for a request that has passed its shape rule.
 */
#ifndef CORE_FAMILIES_INDEX_ND_H
#define CORE_FAMILIES_INDEX_ND_H

#include "ops/request.h"

/* A tuple has an index for each axis of x from `first` up to `end`. */
typedef struct indexed_axes {
    int32_t first, end;
} indexed_axes;

indexed_axes indexed_axes_of(const op_request *request);

/* The shape of gather_nd's result, which is also the one that scatter_nd's values broadcast to. */
tn_shape index_nd_picked_shape(const op_request *request);

#endif
