/* The arithmetic of the int8 kernels: each 32-bit lane holds two i16 terms of one sum.
 *
 * An operand less its zero point needs nine bits, so no product or sum of two saturates in this
 * form, as it may in the instructions that add pairs of byte products in 16 bits. */
#ifndef CPU_INT8_PAIRS_H
#define CPU_INT8_PAIRS_H

#include "kernels/simd/vector.h"

typedef int16_t vi16 __attribute__((vector_size(VECTOR_BYTES)));

#define VI16_LANES (2 * VF32_LANES)

/* The value of a byte of i8 or of u8. */
CPU_INLINE int16_t byte_value(uint8_t byte, bool is_signed)
{
    return (int16_t)(is_signed ? (int8_t)byte : byte);
}

/* Widens half a vector of signed bytes. */
CPU_INLINE vi16 pairs_from_bytes(const int8_t *from)
{
#if VECTOR_BYTES == 64
    return (vi16)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)from));
#elif VECTOR_BYTES == 32
    return (vi16)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)from));
#elif defined(VECTOR_X86)
    const __m128i bytes = _mm_loadl_epi64((const __m128i *)from);
    return (vi16)_mm_unpacklo_epi8(bytes, bytes) >> 8;
#elif defined(VECTOR_NEON)
    return vmovl_s8(vld1_s8(from));
#else
    int8_t __attribute__((vector_size(VECTOR_BYTES / 2))) bytes;
    memcpy(&bytes, from, sizeof bytes);
    return __builtin_convertvector(bytes, vi16);
#endif
}

/* Widens half a vector of i8 or of u8, and takes off their zero point. */
CPU_INLINE vi16 pairs_centred(const uint8_t *from, bool is_signed, int16_t zero)
{
    return (pairs_from_bytes((const int8_t *)from) & (int16_t)(is_signed ? -1 : 0xff)) - zero;
}

CPU_INLINE void pairs_store(int16_t *to, vi16 values)
{
    vf32_store((float *)to, (vf32)values);
}

CPU_INLINE vi16 pairs_load(const int16_t *from)
{
    return (vi16)vf32_load((const float *)from);
}

/* The pair at `from`, in every lane. */
CPU_INLINE vi16 pairs_repeat(const int16_t *from)
{
    return (vi16)vf32_repeat(from, 4);
}

/* Adds both products of each lane to its sum, which wraps. */
CPU_INLINE vu32 pairs_multiply_add(vu32 sums, vi16 a, vi16 b)
{
#ifdef VECTOR_X86
    sums += (vu32)VECTOR_X86(madd_epi16)((vi64)a, (vi64)b);
    /* Or else the compiler adds the products to each other first, and runs out of registers. */
    __asm__("" : "+v"(sums));
    return sums;
#elif defined(VECTOR_NEON)
    const int32x4_t first = vmlal_s16((int32x4_t)sums, vmovn_s32((vi32)a), vmovn_s32((vi32)b));
    return (vu32)vmlal_s16(first, vshrn_n_s32((vi32)a, 16), vshrn_n_s32((vi32)b, 16));
#else
    const vi32 first = ((vi32)((vu32)a << 16) >> 16) * ((vi32)((vu32)b << 16) >> 16);
    return sums + (vu32)(first + ((vi32)a >> 16) * ((vi32)b >> 16));
#endif
}

/* The same, where every lane of `a` has the pair at `from`. */
CPU_INLINE vu32 pairs_multiply_add_one(vu32 sums, const int16_t *from, vi16 b)
{
#ifdef VECTOR_NEON
    const int16x4_t a = (int16x4_t)(float32x2_t){*(const float *)from, 0};
    const int32x4_t first = vmlal_lane_s16((int32x4_t)sums, vmovn_s32((vi32)b), a, 0);
    return (vu32)vmlal_lane_s16(first, vshrn_n_s32((vi32)b, 16), a, 1);
#else
    return pairs_multiply_add(sums, pairs_repeat(from), b);
#endif
}

CPU_INLINE vf32 add_as_u32(vf32 a, vf32 b)
{
    return (vf32)((vu32)a + (vu32)b);
}

CPU_INLINE uint32_t sums_total(vu32 sums)
{
    return ((vu32)vf32_fold((vf32)sums, 1, add_as_u32))[0];
}

/* The first `count` lanes, which may be any number. */
CPU_INLINE vu32 sums_load(const int32_t *from, int64_t count)
{
    return (vu32)(count >= VF32_LANES ? vf32_load((const float *)from)
                                      : vf32_load_first((const float *)from, cpu_max(count, 0), 0));
}

CPU_INLINE void sums_store(int32_t *to, int64_t count, vu32 sums)
{
    if (count >= VF32_LANES) {
        vf32_store((float *)to, (vf32)sums);
    } else if (count > 0) {
        vf32_store_first((float *)to, count, (vf32)sums);
    }
}

#endif
