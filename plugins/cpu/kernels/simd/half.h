/* A vector of f32 from and to as many f16 or bf16 values. Narrowing rounds to nearest, ties to
 * even. */
#ifndef CPU_HALF_H
#define CPU_HALF_H

#include "vector.h"

typedef uint16_t vu16_half __attribute__((vector_size(VECTOR_BYTES / 2), aligned(1)));

CPU_INLINE vi32 vi32_load_u16(const uint16_t *from)
{
#if VECTOR_BYTES == 64
    return (vi32)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from));
#elif VECTOR_BYTES == 32
    return (vi32)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from));
#elif defined(VECTOR_NEON)
    return (vi32)vmovl_u16(vld1_u16(from));
#else
    return __builtin_convertvector(*(const vu16_half *)from, vi32);
#endif
}

/* Each lane is in [0, 65535]. */
CPU_INLINE void vi32_store_u16(uint16_t *to, vi32 value)
{
#if VECTOR_BYTES == 32
    __m128i high = _mm256_extracti128_si256((vi64)value, 1);
    _mm_storeu_si128((__m128i *)to, _mm_packus_epi32(_mm256_castsi256_si128((vi64)value), high));
#else
    *(vu16_half *)to = __builtin_convertvector(value, vu16_half);
#endif
}

/* The code, without a sign, of the nearest value in a float format with `mantissa` bits and this
 * exponent bias. `magnitude` is from 0 to 2^100, and the format's exponents are taken to go on.
 * Adding a power of two whose last bit is the format's makes the hardware do the rounding. */
CPU_INLINE vi32 vf32_encode_small(vf32 magnitude, int mantissa, int bias)
{
    const int dropped = 23 - mantissa;
    const int32_t least_normal = (128 - bias) << 23;
    vi32 exponent = (vi32)vf32_max(magnitude, (vf32)vi32_splat(least_normal)) & (int32_t)0x7f800000;
    vi32 magic = exponent + (dropped << 23);
    return ((vi32)(magnitude + (vf32)magic) - magic) + ((exponent - least_normal) >> dropped);
}

/* The reverse, for any code without its sign. It makes no subnormal f32, which would be slow. */
CPU_INLINE vf32 vf32_decode_small(vi32 code, int mantissa, int bias)
{
    vf32 normal = (vf32)((code << (23 - mantissa)) + ((127 - bias) << 23));
    vf32 least_normal = (vf32)vi32_splat((128 - bias) << 23);
    return vf32_select(code < 1 << mantissa, normal + normal - least_normal, normal);
}

CPU_INLINE vf32 vf32_load_f16(const uint16_t *from)
{
#if VECTOR_BYTES == 64
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
#elif VECTOR_BYTES == 32
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
#elif defined(VECTOR_NEON)
    return vcvt_f32_f16((float16x4_t)vld1_u16(from));
#else
    vi32 code = vi32_load_u16(from);
    vi32 magnitude = code & 0x7fff;
    vi32 bits = (vi32)vf32_decode_small(magnitude, 10, 15) | ((magnitude >= 0x7c00) & 0x7f800000);
    return (vf32)((vu32)bits | (vu32)(code & 0x8000) << 16);
#endif
}

CPU_INLINE void vf32_store_f16(uint16_t *to, vf32 value)
{
#if VECTOR_BYTES == 64
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
#elif VECTOR_BYTES == 32
    _mm_storeu_si128((__m128i *)to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
#elif defined(VECTOR_NEON)
    vst1_u16(to, (uint16x4_t)vcvt_f16_f32(value));
#else
    vi32 code = vf32_encode_small(vf32_min(vf32_abs(value), vf32_splat(65536.0F)), 10, 15);
    code |= vf32_is_nan(value) & (0x200 | ((vi32)value >> 13 & 0x3ff));
    vi32_store_u16(to, code | ((vi32)value >> 16 & 0x8000));
#endif
}

CPU_INLINE vf32 vf32_load_bf16(const uint16_t *from)
{
#ifdef VECTOR_NEON
    return (vf32)vshll_n_u16(vld1_u16(from), 16);
#else
    return (vf32)((vu32)vi32_load_u16(from) << 16);
#endif
}

/* The codes of values that are not NaN. */
CPU_INLINE vi32 vf32_round_bf16(vf32 value)
{
    const vu32 bits = (vu32)value;
    return (vi32)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

CPU_INLINE void vf32_store_bf16(uint16_t *to, vf32 value)
{
    const vi32 quiet = (vi32)((vu32)value >> 16) | 0x40;
    vi32_store_u16(to, vi32_select(vf32_is_nan(value), quiet, vf32_round_bf16(value)));
}

#endif
