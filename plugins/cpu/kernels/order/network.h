/* A sorting network over a few vectors of keys. Every loop here has constant bounds and unrolls,
 * so each shuffle's pattern is known when it is compiled.
 *
 * The keys count down the columns: key i is in vector i % rows and lane i / rows. Most comparisons
 * are then between whole vectors, and one transposition at the end gives memory order. */
#ifndef CPU_NETWORK_H
#define CPU_NETWORK_H

#include "kernels/simd/shuffle.h"
#include "keys.h"

#define KEY_LANES(wide) (VECTOR_BYTES / key_size(wide))
#ifdef __SANITIZE_ADDRESS__
#define UNROLL /* GCC warns of a loop whose bound UBSan checks, and cannot unroll it */
#else
#define UNROLL _Pragma("GCC unroll 16")
#endif

/* Leaves the smaller of each pair of lanes in *low. */
CPU_INLINE void order_lanes(bool wide, vi32 *low, vi32 *high)
{
    const vi32 a = *low, b = *high;
#if VECTOR_BYTES > 16
    if (!wide) {
        *low = (vi32)VECTOR_X86(min_epi32)((vi64)a, (vi64)b);
        *high = (vi32)VECTOR_X86(max_epi32)((vi64)a, (vi64)b);
        return;
    }
#elif defined(VECTOR_NEON)
    if (!wide) {
        *low = vminq_s32(a, b);
        *high = vmaxq_s32(a, b);
        return;
    }
#endif
#if VECTOR_BYTES == 64
    *low = (vi32)_mm512_min_epi64((vi64)a, (vi64)b);
    *high = (vi32)_mm512_max_epi64((vi64)a, (vi64)b);
#else
    const vi32 swapped = (a ^ b) & (wide ? (vi32)((vi64)a > (vi64)b) : a > b);
    *low = a ^ swapped;
    *high = b ^ swapped;
#endif
}

/* Orders each vector with the one whose number differs by `flip`. */
CPU_INLINE void order_rows(bool wide, vi32 *v, int rows, int flip)
{
    UNROLL
    for (int i = 0; i < rows; i++) {
        if (i < (i ^ flip)) {
            order_lanes(wide, &v[i], &v[i ^ flip]);
        }
    }
}

/* Orders lane l of *a with lane l ^ flip of *b. The smaller goes to the lane that lacks `bit`. */
CPU_INLINE void order_across(bool wide, vi32 *a, vi32 *b, int flip, int bit)
{
    vi32 low = *a, high = flip_lanes(wide, *b, flip);
    order_lanes(wide, &low, &high);
    *b = flip_lanes(wide, blend_lanes(wide, high, low, bit), flip);
    *a = blend_lanes(wide, low, high, bit);
}

/* Batcher's odd-even merge sort, down every column. */
CPU_INLINE void sort_columns(bool wide, vi32 *v, int log_rows)
{
    UNROLL
    for (int level = 0; level < log_rows; level++) {
        UNROLL
        for (int step = level; step >= 0; step--) {
            UNROLL
            for (int i = 0; i < 1 << log_rows; i++) {
                const int other = i + (1 << step);
                if ((i >> step & 1) == (step != level) &&
                    i >> (level + 1) == other >> (level + 1)) {
                    order_lanes(wide, &v[i], &v[other]);
                }
            }
        }
    }
}

/* A bitonic merge of neighbouring sorted runs, each 2^level columns wide. */
CPU_INLINE void merge_columns(bool wide, vi32 *v, int log_rows, int level)
{
    const int rows = 1 << log_rows;
    UNROLL
    for (int i = 0; i < (rows + 1) / 2; i++) {
        order_across(wide, &v[i], &v[rows - 1 - i], (2 << level) - 1, 1 << level);
    }
    UNROLL
    for (int step = level - 1; step >= 0; step--) {
        UNROLL
        for (int i = 0; i < rows; i++) {
            order_across(wide, &v[i], &v[i], 1 << step, 1 << step);
        }
    }
    UNROLL
    for (int step = log_rows - 1; step >= 0; step--) {
        order_rows(wide, v, rows, 1 << step);
    }
}

/* Sorts 2^log_rows vectors, at most 16, that follow each other in memory. */
CPU_INLINE void network_sort(bool wide, void *keys, int log_rows)
{
    const int rows = 1 << log_rows;
    vi32 v[16], mixed[16];
    UNROLL
    for (int i = 0; i < rows; i++) {
        v[i] = (vi32)vf32_load((const float *)keys + i * VF32_LANES);
    }
    sort_columns(wide, v, log_rows);
    UNROLL
    for (int level = 0; level < __builtin_ctzll(KEY_LANES(wide)); level++) {
        merge_columns(wide, v, log_rows, level);
    }
    UNROLL
    for (int round = 0; round < log_rows; round++) {
        UNROLL
        for (int i = 0; i < rows; i++) {
            mixed[i] = interleave_lanes(wide, v[i / 2], v[i / 2 + rows / 2], i % 2);
        }
        UNROLL
        for (int i = 0; i < rows; i++) {
            v[i] = mixed[i];
        }
    }
    UNROLL
    for (int i = 0; i < rows; i++) {
        vf32_store((float *)keys + i * VF32_LANES, (vf32)v[i]);
    }
}

#endif
