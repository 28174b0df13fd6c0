/* Sorts keys in ascending order. `temporary` has room for as many keys, and is overwritten. */
#ifndef CPU_QUICKSORT_H
#define CPU_QUICKSORT_H

#include "keys.h"

/* Fewer keys than this are not worth splitting among threads. */
#define PARALLEL_SORT_KEYS ((int64_t)1 << 14)

/* With a NULL pool it runs on this thread. */
#define keys_sort CPU_PER_ISA(keys_sort)
void keys_sort(cpu_pool *pool, void *keys, void *temporary, int64_t count, bool wide);

#endif
