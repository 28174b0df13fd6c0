/* The arithmetic of the dot-product instructions, VNNI's and Arm's: each 32-bit lane holds four
 * byte terms of one sum. Only for a call that cpu_has_quads allows. */
#ifndef CPU_INT8_QUADS_H
#define CPU_INT8_QUADS_H

#include "kernels/simd/vector.h"

/* Whether the bytes of `a` are i8, or else u8. Those of `b` are always i8. */
#ifdef VECTOR_NEON
#define QUADS_SIGNED true
#else
#define QUADS_SIGNED false
#endif

/* Adds to each lane's sum, which wraps, its four products of a byte of `a` and one of `b`.
 *
 * VNNI is assembly so that no file needs a flag with which the compiler could use VNNI elsewhere.
 * Tests define a stand-in under this name. */
#ifndef quads_multiply_add
CPU_INLINE vu32 quads_multiply_add(vu32 sums, vu32 a, vu32 b)
{
#ifdef VECTOR_NEON
    sums = (vu32)vdotq_s32((vi32)sums, (int8x16_t)a, (int8x16_t)b);
#elif VECTOR_BYTES == 64
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
#else
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
#endif
    return sums;
}
#endif

#ifdef VECTOR_NEON
/* The same with one lane of `a`, a constant, for all. */
CPU_INLINE vu32 quads_multiply_add_lane(vu32 sums, vu32 a, int64_t lane, vu32 b)
{
    const int8x16_t many = (int8x16_t)b, one = (int8x16_t)a;
    return (vu32)(lane == 0   ? vdotq_laneq_s32((vi32)sums, many, one, 0)
                  : lane == 1 ? vdotq_laneq_s32((vi32)sums, many, one, 1)
                  : lane == 2 ? vdotq_laneq_s32((vi32)sums, many, one, 2)
                              : vdotq_laneq_s32((vi32)sums, many, one, 3));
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

/* Adds the bytes of `a` to the lanes, in any grouping. */
CPU_INLINE vu32 quads_add_bytes(vu32 sums, vu32 a)
{
#ifdef VECTOR_NEON
    return quads_multiply_add(sums, a, quads_splat(1));
#else
    return sums + (vu32)VECTOR_X86(sad_epu8)((vi64)a, (vi64){0});
#endif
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
#ifdef VECTOR_NEON
    const uint8x16x2_t upper = vzipq_u8((uint8x16_t)rows[0], (uint8x16_t)rows[1]);
    const uint8x16x2_t lower = vzipq_u8((uint8x16_t)rows[2], (uint8x16_t)rows[3]);
    for (int64_t half = 0; half < 2; half++) {
        const uint16x8_t a = (uint16x8_t)upper.val[half], b = (uint16x8_t)lower.val[half];
        rows[2 * half] = (vu32)vzip1q_u16(a, b);
        rows[2 * half + 1] = (vu32)vzip2q_u16(a, b);
    }
#else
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
#endif
}

#endif
