/* Splits keys around a pivot, without a branch that depends on them. */
#ifndef CPU_PARTITION_H
#define CPU_PARTITION_H

#include "network.h"

#if VECTOR_BYTES == 32

/* For each mask of eight words, the permutation that moves the masked ones to the top and keeps
 * both kinds in order. Each byte is a word's number. */
static uint8_t split_orders[256][8];

/* Once, before the first partition. */
static inline void prepare_partitions(void)
{
    for (int mask = 0; mask < 256; mask++) {
        int next[] = {0, 8 - __builtin_popcount(mask)};
        for (int word = 0; word < 8; word++) {
            split_orders[mask][next[mask >> word & 1]++] = (uint8_t)word;
        }
    }
}

#else

static inline void prepare_partitions(void)
{
}

#endif

#if VECTOR_BYTES > 16

/* Moves the keys above the pivot to the top lanes, and says how many bytes they take. */
CPU_INLINE vf32 split_vector(bool wide, vi64 keys, int64_t pivot, int64_t *high_bytes)
{
    const vi32 above = wide ? (vi32)(keys > pivot) : (vi32)keys > (int32_t)pivot;
#if VECTOR_BYTES == 32
    const int mask = _mm256_movemask_ps((vf32)above);
    const vi64 order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)split_orders[mask]));
    *high_bytes = 4 * (int64_t)__builtin_popcount(mask);
    return (vf32)_mm256_permutevar8x32_epi32(keys, order);
#else
    const __mmask16 mask = _mm512_movepi32_mask((vi64)above);
    const int high_words = __builtin_popcount(mask);
    const vi64 low = _mm512_maskz_compress_epi32((__mmask16)~mask, keys);
    const vi64 high = _mm512_maskz_compress_epi32(mask, keys);
    *high_bytes = 4 * (int64_t)high_words;
    return (vf32)_mm512_mask_expand_epi32(low, (__mmask16)(0xffff0000U >> high_words), high);
#endif
}

#endif

/* Puts the keys up to `pivot` first, and returns their number. They close up in place, while the
 * others fill `temporary` from its end and come back afterwards. Each key is written to both. */
CPU_INLINE int64_t partition(bool wide, char *keys, char *temporary, int64_t count, int64_t pivot)
{
    const int64_t size = key_size(wide);
    const char *from = keys, *end = keys + count * size;
    char *low = keys, *high = temporary + count * size;
#if VECTOR_BYTES > 16
#pragma GCC unroll 2
    for (; end - from >= VECTOR_BYTES; from += VECTOR_BYTES) {
        int64_t high_bytes;
        const vi64 some = (vi64)vf32_load((const float *)from);
        const vf32 split = split_vector(wide, some, pivot, &high_bytes);
        vf32_store((float *)low, split);
        vf32_store((float *)(high - VECTOR_BYTES), split);
        low += VECTOR_BYTES - high_bytes;
        high -= high_bytes;
    }
#endif
    for (; from < end; from += size) {
        const int64_t key = key_at(from, 0, wide), high_bytes = (key > pivot) * size;
        memcpy(high - size, from, (size_t)size);
        memmove(low, from, (size_t)size);
        low += size - high_bytes;
        high -= high_bytes;
    }
    memcpy(low, high, (size_t)(end - low));
    return (low - keys) / size;
}

#endif
