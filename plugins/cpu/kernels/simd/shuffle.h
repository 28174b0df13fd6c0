/* Moves lanes about. The patterns must be constants where these are inlined. A lane is 64 bits if
 * `wide`, else 32. */
#ifndef CPU_SHUFFLE_H
#define CPU_SHUFFLE_H

#include "vector.h"

/* Word i is word `picks[i]` of a and b, laid end to end. */
CPU_INLINE vi32 pick_words(vi32 a, vi32 b, vi32 picks)
{
#ifdef __clang__
    vi32 picked = {0};
#pragma unroll
    for (int i = 0; i < VF32_LANES; i++) {
        picked[i] = (picks[i] < VF32_LANES ? a : b)[picks[i] % VF32_LANES];
    }
    return picked;
#else
    return __builtin_shuffle(a, b, picks);
#endif
}

/* Word i is word `picks[i]` of a. This pattern need not be a constant. */
CPU_INLINE vi32 permute_words(vi32 a, vi32 picks)
{
#if VECTOR_BYTES == 64
    return (vi32)_mm512_permutexvar_epi32((vi64)picks, (vi64)a);
#elif VECTOR_BYTES == 32
    return (vi32)_mm256_permutevar8x32_epi32((vi64)a, (vi64)picks);
#elif defined(__clang__)
    return (vi32){a[picks[0]], a[picks[1]], a[picks[2]], a[picks[3]]};
#else
    return __builtin_shuffle(a, picks);
#endif
}

/* Lane i takes lane i ^ flip. */
CPU_INLINE vi32 flip_lanes(bool wide, vi32 keys, int flip)
{
    return pick_words(keys, keys, vi32_iota() ^ (flip << wide));
}

/* From `set` in the lanes whose number has `bit`, else from `clear`. */
CPU_INLINE vi32 blend_lanes(bool wide, vi32 clear, vi32 set, int bit)
{
    const vi32 from_set = (vi32_iota() & (bit << wide)) != 0;
    return pick_words(clear, set, vi32_iota() + (from_set & (int32_t)VF32_LANES));
}

/* One half of the lanes of a and b, in turns. */
CPU_INLINE vi32 interleave_lanes(bool wide, vi32 a, vi32 b, int half)
{
    const vi32 lane = vi32_iota() >> (int)wide, word = vi32_iota() & (int32_t)wide;
    const vi32 source = (lane & 1) * (int32_t)VF32_LANES + half * (int32_t)VF32_LANES / 2;
    return pick_words(a, b, source + (lane >> 1 << (int)wide) + word);
}

CPU_INLINE vf32 vf32_interleave(vf32 a, vf32 b, int half)
{
    return (vf32)interleave_lanes(false, (vi32)a, (vi32)b, half);
}

/* Lanes 0, 2, 4, ... of a and b, laid end to end. */
CPU_INLINE vi32 even_lanes(bool wide, vi32 a, vi32 b)
{
#if VECTOR_BYTES == 32
    if (!wide) {
        return (vi32)_mm256_permute4x64_pd((vf64)_mm256_shuffle_ps((vf32)a, (vf32)b, 0x88), 0xd8);
    }
#endif
    return pick_words(a, b, 2 * vi32_iota() - (vi32_iota() & (int32_t)wide));
}

#endif
