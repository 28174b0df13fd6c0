/* Stable orders of dense elements, as indices. */
#ifndef CPU_RANK_H
#define CPU_RANK_H

#include "keys.h"

/* The scratch that rank_best needs: a multiple of 64 bytes. */
#define rank_scratch_bytes CPU_PER_ISA(rank_scratch_bytes)
int64_t rank_scratch_bytes(int64_t count, int64_t k);

/* Writes the indices of the first `k` elements in order, and of equals the earliest first. With a
 * NULL pool it runs on this thread. */
#define rank_best CPU_PER_ISA(rank_best)
void rank_best(cpu_pool *pool, int64_t *indices, int64_t k, const void *elements, int64_t count,
               ordering by, char *scratch);

#endif
