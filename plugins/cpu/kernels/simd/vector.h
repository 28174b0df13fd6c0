/* Vectors as wide as the instruction set's registers. C's operators work on them lane by lane, with
 * a scalar on either side; a comparison gives a vi32 mask of 0 or -1, and a cast keeps the bits. */
#ifndef CPU_VECTOR_H
#define CPU_VECTOR_H

#include <math.h>
#include <string.h>

#include "kernels/kernels.h"

/* An intrinsic at the vector's width. <immintrin.h> is slow to read, so baseline does without. */
#if defined(__AVX512F__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define VECTOR_X86(name) _mm512_##name
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define VECTOR_X86(name) _mm256_##name
#elif defined(__SSE2__)
#include <emmintrin.h>
#define VECTOR_BYTES 16
#define VECTOR_X86(name) _mm_##name
#elif defined(__aarch64__)
#include <arm_neon.h>
#define VECTOR_BYTES 16
#define VECTOR_NEON
#else
#define VECTOR_BYTES 16
#endif

/* Whether there are kernels on a dot product of bytes. cpu_has_quads says whether they may run. */
#if VECTOR_BYTES > 16 || defined(VECTOR_NEON)
#define CPU_HAS_QUADS
#endif

#define VF32_LANES ((int64_t)VECTOR_BYTES / 4)
#define VF64_LANES ((int64_t)VECTOR_BYTES / 8)

typedef float vf32 __attribute__((vector_size(VECTOR_BYTES)));
typedef double vf64 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(VECTOR_BYTES)));
typedef long long vi64 __attribute__((vector_size(VECTOR_BYTES)));

/* Loads and stores need no alignment. */
typedef float vf32_unaligned __attribute__((vector_size(VECTOR_BYTES), aligned(1)));

CPU_INLINE vf32 vf32_load(const float *from)
{
    return *(const vf32_unaligned *)from;
}

CPU_INLINE void vf32_store(float *to, vf32 value)
{
    *(vf32_unaligned *)to = value;
}

/* Goes around the cache, to an address that is aligned for a vector. See cpu_stream. */
CPU_INLINE void vf32_stream(float *to, vf32 value)
{
#ifdef VECTOR_X86
    VECTOR_X86(stream_ps)(to, value);
#else
    vf32_store(to, value);
#endif
}

CPU_INLINE vf64 vf64_load(const double *from)
{
    return (vf64)vf32_load((const float *)from);
}

CPU_INLINE void vf64_store(double *to, vf64 value)
{
    vf32_store((float *)to, (vf32)value);
}

/* Subtracting 0 keeps every value, -0 too. */
CPU_INLINE vf32 vf32_splat(float value)
{
    return value - (vf32){0};
}

CPU_INLINE vf64 vf64_splat(double value)
{
    return value - (vf64){0};
}

CPU_INLINE vi32 vi32_splat(int32_t value)
{
    return value + (vi32){0};
}

/* A vector that is filled with the element of `size` bytes at `from`. */
CPU_INLINE vf32 vf32_repeat(const void *from, int64_t size)
{
    if (size == 8) {
        long long bits = 0;
        memcpy(&bits, from, sizeof bits);
        return (vf32)(bits + (vi64){0});
    }
    const uint32_t bits = size == 4   ? *(const uint32_t *)from
                          : size == 2 ? *(const uint16_t *)from * 0x00010001U
                                      : *(const uint8_t *)from * 0x01010101U;
    return (vf32)(bits + (vu32){0});
}

/* 0, 1, 2, ... */
CPU_INLINE vi32 vi32_iota(void)
{
#if VECTOR_BYTES == 64
    return (vi32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#elif VECTOR_BYTES == 32
    return (vi32){0, 1, 2, 3, 4, 5, 6, 7};
#else
    return (vi32){0, 1, 2, 3};
#endif
}

CPU_INLINE vi32 vi32_select(vi32 mask, vi32 yes, vi32 no)
{
#if VECTOR_BYTES == 32
    return (vi32)_mm256_blendv_ps((vf32)no, (vf32)yes, (vf32)mask);
#elif defined(VECTOR_NEON)
    return (vi32)vbslq_u32((uint32x4_t)mask, (uint32x4_t)yes, (uint32x4_t)no);
#else
    return (mask & yes) | (~mask & no);
#endif
}

CPU_INLINE vf32 vf32_select(vi32 mask, vf32 yes, vf32 no)
{
    return (vf32)vi32_select(mask, (vi32)yes, (vi32)no);
}

CPU_INLINE vf64 vf64_select(vi64 mask, vf64 yes, vf64 no)
{
    return (vf64)vi32_select((vi32)mask, (vi32)yes, (vi32)no);
}

#ifdef VECTOR_NEON
/* Four bits for each byte of a mask. */
CPU_INLINE uint64_t neon_byte_flags(vi32 mask)
{
    return vget_lane_u64((uint64x1_t)vshrn_n_u16((uint16x8_t)mask, 4), 0);
}
#endif

/* Whether any lane of a mask is set. */
CPU_INLINE bool vi32_any(vi32 mask)
{
#if VECTOR_BYTES == 64
    return _mm512_movepi32_mask((vi64)mask) != 0;
#elif defined(VECTOR_X86)
    return VECTOR_X86(movemask_ps)((vf32)mask) != 0;
#elif defined(VECTOR_NEON)
    return neon_byte_flags(mask) != 0;
#else
    return (((vi64)mask)[0] | ((vi64)mask)[1]) != 0;
#endif
}

/* The number of a mask's first byte that is set, or VECTOR_BYTES. */
CPU_INLINE int64_t vi32_first_byte(vi32 mask)
{
#if VECTOR_BYTES == 64
    return (int64_t)_tzcnt_u64(_mm512_movepi8_mask((vi64)mask));
#elif defined(VECTOR_X86)
    return __builtin_ctzll((uint32_t)VECTOR_X86(movemask_epi8)((vi64)mask) | 1ULL << VECTOR_BYTES);
#elif defined(VECTOR_NEON)
    const uint64_t flags = neon_byte_flags(mask);
    return flags ? __builtin_ctzll(flags) / 4 : VECTOR_BYTES;
#else
    const vi64 words = (vi64)mask;
    return words[0]   ? __builtin_ctzll(words[0]) / 8
           : words[1] ? __builtin_ctzll(words[1]) / 8 + 8
                      : VECTOR_BYTES;
#endif
}

/* The first `count` lanes, from 0 to all, and `fill` in the others. No other memory is touched. */
CPU_INLINE vf32 vf32_load_first(const float *from, int64_t count, float fill)
{
    vf32 value = vf32_splat(fill);
#if VECTOR_BYTES == 64
    value = _mm512_mask_loadu_ps(value, (__mmask16)((1ULL << count) - 1), from);
#elif VECTOR_BYTES == 32
    vi32 mask = vi32_iota() < (int32_t)count;
    value = vf32_select(mask, _mm256_maskload_ps(from, (vi64)mask), value);
#else
    for (int64_t i = 0; i < count && i < VF32_LANES; i++) {
        value[i] = from[i];
    }
#endif
    return value;
}

CPU_INLINE void vf32_store_first(float *to, int64_t count, vf32 value)
{
#if VECTOR_BYTES == 64
    _mm512_mask_storeu_ps(to, (__mmask16)((1ULL << count) - 1), value);
#elif VECTOR_BYTES == 32
    _mm256_maskstore_ps(to, (vi64)(vi32_iota() < (int32_t)count), value);
#else
    for (int64_t i = 0; i < count && i < VF32_LANES; i++) {
        to[i] = value[i];
    }
#endif
}

/* a * b + c, rounded once where the hardware can. */
CPU_INLINE vf32 vf32_fma(vf32 a, vf32 b, vf32 c)
{
#if VECTOR_BYTES > 16
    return VECTOR_X86(fmadd_ps)(a, b, c);
#elif defined(VECTOR_NEON)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

CPU_INLINE vf64 vf64_fma(vf64 a, vf64 b, vf64 c)
{
#if VECTOR_BYTES > 16
    return VECTOR_X86(fmadd_pd)(a, b, c);
#elif defined(VECTOR_NEON)
    return vfmaq_f64(c, a, b);
#else
    return a * b + c;
#endif
}

/* a > b ? a : b, so `b` if either is NaN. */
CPU_INLINE vf32 vf32_max(vf32 a, vf32 b)
{
#ifdef VECTOR_X86
    return VECTOR_X86(max_ps)(a, b);
#else
    return vf32_select(a > b, a, b);
#endif
}

CPU_INLINE vf64 vf64_max(vf64 a, vf64 b)
{
#ifdef VECTOR_X86
    return VECTOR_X86(max_pd)(a, b);
#else
    return vf64_select(a > b, a, b);
#endif
}

/* a < b ? a : b, so `b` if either is NaN. */
CPU_INLINE vf32 vf32_min(vf32 a, vf32 b)
{
#ifdef VECTOR_X86
    return VECTOR_X86(min_ps)(a, b);
#else
    return vf32_select(a < b, a, b);
#endif
}

CPU_INLINE vf32 vf32_abs(vf32 value)
{
    return (vf32)((vi32)value & INT32_MAX);
}

CPU_INLINE vi32 vf32_is_nan(vf32 value)
{
    return value != value; /* NOLINT(misc-redundant-expression) */
}

/* Each 32-bit word changes places with the one `distance` words away, a constant power of two. */
CPU_INLINE vi32 vi32_swap(vi32 value, int32_t distance)
{
#ifdef __clang__
    vi32 swapped = value;
    for (int i = 0; i < VF32_LANES; i++) {
        swapped[i] = value[i ^ distance];
    }
    return swapped;
#else
    return __builtin_shuffle(value, vi32_iota() ^ distance);
#endif
}

/* Combines all lanes of `value`, each `words` 32-bit words wide, and leaves the result in each. */
CPU_INLINE vf32 vf32_fold(vf32 value, int32_t words, vf32 (*combine)(vf32, vf32))
{
#pragma GCC unroll 4
    for (int32_t apart = VF32_LANES / 2; apart >= words; apart /= 2) {
        value = combine(value, (vf32)vi32_swap((vi32)value, apart));
    }
    return value;
}

CPU_INLINE vf32 add_as_f32(vf32 a, vf32 b)
{
    return a + b;
}

CPU_INLINE vf32 add_as_f64(vf32 a, vf32 b)
{
    return (vf32)((vf64)a + (vf64)b);
}

CPU_INLINE vf32 max_as_f64(vf32 a, vf32 b)
{
    return (vf32)vf64_max((vf64)a, (vf64)b);
}

CPU_INLINE float vf32_sum_lanes(vf32 value)
{
    return vf32_fold(value, 1, add_as_f32)[0];
}

CPU_INLINE double vf64_sum_lanes(vf64 value)
{
    return ((vf64)vf32_fold((vf32)value, 2, add_as_f64))[0];
}

/* For these two, no lane may be NaN. */
CPU_INLINE float vf32_max_lanes(vf32 value)
{
    return vf32_fold(value, 1, vf32_max)[0];
}

CPU_INLINE double vf64_max_lanes(vf64 value)
{
    return ((vf64)vf32_fold((vf32)value, 2, max_as_f64))[0];
}

#endif
