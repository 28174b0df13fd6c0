/* The indices of take, gather, scatter and index_add, all seen as [O, M, I]. */
#ifndef CPU_INDICES_H
#define CPU_INDICES_H

#include "kernels/kernels.h"

typedef struct index_grid {
    const int64_t *data;
    int64_t outer, count, inner; /* the strides */
} index_grid;

/* A list of indices repeats across O and I. */
static inline index_grid index_grid_of(const tn_operand *indices)
{
    const int64_t *data = tn_operand_data(indices), *strides = indices->strides;
    return indices->rank == 1 ? (index_grid){data, 0, strides[0], 0}
                              : (index_grid){data, strides[0], strides[1], strides[2]};
}

/* An index counted from the start, or a value of at least `size` if it is out of range. */
static inline uint64_t index_wrapped(int64_t index, int64_t size)
{
    return (uint64_t)index + (index < 0 ? (uint64_t)size : 0);
}

/* Fails with TN_ERR_INDEX for the first index that is out of range for an axis of this size. */
#define indices_check_against CPU_PER_ISA(indices_check_against)
tn_status indices_check_against(const tn_operand *indices, int64_t size);

/* The same for a call of the TAKE or GATHER family. */
static inline tn_status indices_check(const tn_call *call)
{
    return indices_check_against(call->inputs[1], call->inputs[0]->dims[1]);
}

#endif
