/* Loading a vector of elements that lie apart. See real.h. */
#ifndef CPU_REAL_PICK_H
#define CPU_REAL_PICK_H

#include "kernels/real/real.h"

/* Lane i is x[offsets[i]], or 0 if that offset is negative. */
CPU_INLINE vreal vreal_pick(const real *x, const int32_t *offsets)
{
#if REAL_BITS == 32 && VECTOR_BYTES > 16
    const vi32 at = (vi32)vf32_load((const float *)offsets);
#if VECTOR_BYTES == 64
    return _mm512_mask_i32gather_ps((vf32){0}, (__mmask16)~_mm512_movepi32_mask((vi64)at), (vi64)at,
                                    x, 4);
#else
    return _mm256_mask_i32gather_ps((vf32){0}, x, (vi64)at, (vf32)(at >= 0), 4);
#endif
#else
    vreal picked = {0};
    for (int64_t i = 0; i < REAL_LANES; i++) {
        picked[i] = offsets[i] < 0 ? 0 : x[offsets[i]];
    }
    return picked;
#endif
}

#endif
