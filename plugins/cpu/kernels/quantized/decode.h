/* Widens quantized values to f32 in registers, with AVX2 or AVX-512. */
#ifndef CPU_DECODE_H
#define CPU_DECODE_H

#include "kernels/simd/vector.h"
#include "quantized.h"

#if VECTOR_BYTES > 16

#define GROUP ((int64_t)32)
#define GROUP_VECTORS (GROUP / VF32_LANES)

/* A value is this many times what it is decoded to. */
CPU_INLINE float unit_of(tn_scheme scheme)
{
    return scheme == TN_SCHEME_MXFP4   ? 0.5F
           : scheme == TN_SCHEME_MXFP6 ? 0.125F
           : scheme == TN_SCHEME_MXFP8 ? 256
                                       : 1;
}

/* The first lanes' worth of signed bytes. */
CPU_INLINE vf32 widen_bytes(__m128i bytes)
{
    return VECTOR_X86(cvtepi32_ps)(VECTOR_X86(cvtepi8_epi32)(bytes));
}

/* An f8e4m3 is the f16 with the same exponent and fraction bits, times 256. */
CPU_INLINE void decode_f8(vf32 *to, const uint8_t *from)
{
    typedef int16_t halves __attribute__((vector_size(32)));
    const halves codes = (halves)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)from));
    const __m256i bits = (__m256i)((codes * 128 & ~0x4000) | (((codes & 0x7f) == 0x7f) & 0x7e00));
#if VECTOR_BYTES == 64
    to[0] = _mm512_cvtph_ps(bits);
#else
    to[0] = _mm256_cvtph_ps(_mm256_castsi256_si128(bits));
    to[1] = _mm256_cvtph_ps(_mm256_extracti128_si256(bits, 1));
#endif
}

/* Sixteen f6e2m3 in twelve bytes, as signed eighths. */
CPU_INLINE __m128i eighths_of_f6(const uint8_t *from)
{
    typedef uint32_t words __attribute__((vector_size(16)));
    int32_t last;
    memcpy(&last, from + 8, sizeof last);
    const words four = (words)_mm_shuffle_epi8(
        _mm_insert_epi32(_mm_loadl_epi64((const __m128i *)from), last, 2),
        _mm_setr_epi8(0, 1, 2, -1, 3, 4, 5, -1, 6, 7, 8, -1, 9, 10, 11, -1));
    const words pairs = (four & 0xfff) | (four & 0xfff000) << 4;
    const words codes = (pairs & 0x3f003f) | (pairs & 0xfc00fc0) << 2;
    /* Magnitude codes up to 16 count eighths; the steps double there, and again at 24. */
    const __m128i magnitude = (__m128i)(codes & 0x1f1f1f1f);
    const __m128i past_24 = _mm_subs_epu8(magnitude, _mm_set1_epi8(24));
    const __m128i eighths =
        _mm_add_epi8(_mm_add_epi8(magnitude, _mm_subs_epu8(magnitude, _mm_set1_epi8(16))),
                     _mm_add_epi8(past_24, past_24));
    return _mm_sign_epi8(eighths, (__m128i)(codes << 2));
}

/* Sixteen values, over the scheme's unit. */
CPU_INLINE void decode_sixteen(tn_scheme scheme, vf32 *to, const uint8_t *from)
{
    if (scheme == TN_SCHEME_MXFP8) {
        decode_f8(to, from);
        return;
    }
    if (scheme == TN_SCHEME_Q8) {
#if VECTOR_BYTES == 64
        to[0] = widen_bytes(_mm_loadu_si128((const __m128i *)from));
#else
        to[0] = widen_bytes(_mm_loadl_epi64((const __m128i *)from));
        to[1] = widen_bytes(_mm_loadl_epi64((const __m128i *)(from + 8)));
#endif
        return;
    }
#if VECTOR_BYTES == 32
    if (scheme == TN_SCHEME_Q4) {
        for (int64_t i = 0; i < 2; i++) {
            int32_t eight;
            memcpy(&eight, from + 4 * i, sizeof eight);
            const vu32 on_top = (vu32)vi32_splat(eight) << (vu32)(28 - 4 * vi32_iota());
            to[i] = __builtin_convertvector((vi32)on_top >> 28, vf32);
        }
        return;
    }
#endif
    __m128i values;
    if (scheme == TN_SCHEME_MXFP6) {
        values = eighths_of_f6(from);
    } else {
        const __m128i table =
            scheme == TN_SCHEME_Q4
                ? _mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1)
                : _mm_setr_epi8(0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12);
        const __m128i pairs = _mm_loadl_epi64((const __m128i *)from);
        const __m128i codes = _mm_unpacklo_epi8(pairs, _mm_srli_epi16(pairs, 4));
        values = _mm_shuffle_epi8(table, _mm_and_si128(codes, _mm_set1_epi8(15)));
    }
    to[0] = widen_bytes(values);
#if VECTOR_BYTES == 32
    to[1] = widen_bytes(_mm_unpackhi_epi64(values, values));
#endif
}

CPU_INLINE void decode_group(tn_scheme scheme, vf32 *to, const uint8_t *from)
{
    decode_sixteen(scheme, to, from);
    decode_sixteen(scheme, to + GROUP_VECTORS / 2, from + 2 * scheme_bits(scheme));
}

#endif
#endif
