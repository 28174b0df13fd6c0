/* Sort keys: signed ints whose ascending order is the wanted order of the elements. All NaNs have
 * one key, and so have both zeros. A key is *wide*, 64 bits, for 64-bit dtypes, else 32 bits. */
#ifndef CPU_KEYS_H
#define CPU_KEYS_H

#include "kernels/kernels.h"

typedef struct ordering {
    tn_dtype dtype;
    bool descending;
} ordering;

static inline bool keys_are_wide(tn_dtype dtype)
{
    return cpu_dtype_size(dtype) == 8;
}

static inline int64_t key_size(bool wide)
{
    return wide ? 8 : 4;
}

CPU_INLINE int64_t key_at(const void *keys, int64_t index, bool wide)
{
    return wide ? ((const int64_t *)keys)[index] : ((const int32_t *)keys)[index];
}

/* Returns whether a key lost something: the sign of a zero, or the bits of a NaN. */
#define keys_encode CPU_PER_ISA(keys_encode)
bool keys_encode(void *keys, const void *elements, int64_t count, ordering by);

#define keys_decode CPU_PER_ISA(keys_decode)
void keys_decode(void *elements, const void *keys, int64_t count, ordering by);

/* Puts the zeros and NaNs of `original`, in their own order, over those of its decoded sort. */
#define keys_restore CPU_PER_ISA(keys_restore)
void keys_restore(void *sorted, const void *original, int64_t count, tn_dtype dtype);

#endif
