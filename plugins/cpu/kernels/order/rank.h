/* Stable orders of elements, as indices. */
#ifndef CPU_RANK_H
#define CPU_RANK_H

#include "keys.h"

/* Whether rank_best only sifts the elements for a shortlist, and so takes any stride. */
static inline bool rank_sifts(int64_t count, int64_t k)
{
    return count >= 6 * k + 64;
}

/* The scratch that rank_best needs: a multiple of 64 bytes. */
#define rank_scratch_bytes CPU_PER_ISA(rank_scratch_bytes)
int64_t rank_scratch_bytes(int64_t count, int64_t k);

/* Writes the indices of the first `k` elements in order, and of equals the earliest first. With a
 * NULL pool it runs on this thread. The elements lie `stride` apart, which is 1 unless it sifts. */
#define rank_best CPU_PER_ISA(rank_best)
void rank_best(cpu_pool *pool, int64_t *indices, int64_t k, const void *elements, int64_t stride,
               int64_t count, ordering by, char *scratch);

#endif
