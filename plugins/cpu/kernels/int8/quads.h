/* The arithmetic of VNNI: each 32-bit lane holds four byte terms of one sum. For AVX2 and AVX-512.
 */
#ifndef CPU_INT8_QUADS_H
#define CPU_INT8_QUADS_H

#include "kernels/simd/vector.h"

/* Adds to each lane's sum, which wraps, its four products of a u8 of `a` and an i8 of `b`. Only
 * where the instance has `vnni`.
 *
 * It is assembly so that no file needs a flag with which the compiler could use VNNI elsewhere.
 * Tests define a stand-in under this name. */
#ifndef quads_multiply_add
CPU_INLINE vu32 quads_multiply_add(vu32 sums, vu32 a, vu32 b)
{
#if VECTOR_BYTES == 64
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
#else
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
#endif
    return sums;
}
#endif

CPU_INLINE vu32 quads_load(const void *from)
{
    return (vu32)vf32_load(from);
}

CPU_INLINE void quads_store(void *to, vu32 bytes)
{
    vf32_store(to, (vf32)bytes);
}

CPU_INLINE vu32 quads_splat(uint8_t byte)
{
    return byte * 0x01010101U + (vu32){0};
}

/* The first `count` bytes, with the bits of `flip` inverted, and then zeros. No other memory is
 * touched. */
CPU_INLINE vu32 quads_load_first(const uint8_t *from, int64_t count, uint8_t flip)
{
    vu32 bytes = quads_splat(flip);
    if (count >= VECTOR_BYTES) {
        bytes = quads_load(from);
    } else {
#if VECTOR_BYTES == 64
        bytes = (vu32)_mm512_mask_loadu_epi8((vi64)bytes, (1ULL << count) - 1, from);
#else
        vu32 some = bytes;
        memcpy(&some, from, (size_t)count);
        bytes = some;
#endif
    }
    return bytes ^ quads_splat(flip);
}

/* Turns four rows of bytes into their columns, in order, each of which fills a lane. */
CPU_INLINE void quads_from_rows(vu32 rows[4])
{
    /* Unpacking stays within 16 bytes, so the words first move to where it will take them from. */
    const vi64 order = (vi64)(vi32_iota() % 4 * (int32_t)(VF32_LANES / 4) + vi32_iota() / 4);
    vi64 moved[4];
    for (int i = 0; i < 4; i++) {
#if VECTOR_BYTES == 64
        moved[i] = _mm512_permutexvar_epi32(order, (vi64)rows[i]);
#else
        moved[i] = _mm256_permutevar8x32_epi32((vi64)rows[i], order);
#endif
    }
    const vi64 low[2] = {VECTOR_X86(unpacklo_epi8)(moved[0], moved[1]),
                         VECTOR_X86(unpacklo_epi8)(moved[2], moved[3])};
    const vi64 high[2] = {VECTOR_X86(unpackhi_epi8)(moved[0], moved[1]),
                          VECTOR_X86(unpackhi_epi8)(moved[2], moved[3])};
    rows[0] = (vu32)VECTOR_X86(unpacklo_epi16)(low[0], low[1]);
    rows[1] = (vu32)VECTOR_X86(unpackhi_epi16)(low[0], low[1]);
    rows[2] = (vu32)VECTOR_X86(unpacklo_epi16)(high[0], high[1]);
    rows[3] = (vu32)VECTOR_X86(unpackhi_epi16)(high[0], high[1]);
}

#endif
