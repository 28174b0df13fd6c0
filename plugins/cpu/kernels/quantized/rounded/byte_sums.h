/* Sums of products of a weight's bytes with those of x, which are from -127 to 127. Each 32-bit
 * lane takes four terms at a time, and at most a granule in all. */
#ifndef CPU_BYTE_SUMS_H
#define CPU_BYTE_SUMS_H

#include "kernels/quantized/quantized.h"
#include "kernels/simd/bytes.h"

#ifdef CPU_HAS_QUADS

#include "kernels/int8/quads.h"

typedef enum byte_method {
    /* The dot-product instruction. */
    BY_QUADS,
    /* For a centre of at most 16. Pairs of terms are summed in 16 bits, where they may wrap: the
     * total of 16 levels fits. */
    BY_SHORT_PAIRS,
    /* Each level gives its sign to x, so that no pair of terms saturates. */
    BY_SIGNED_PAIRS
} byte_method;

/* Passes the method first, as a constant. */
#ifdef VECTOR_X86
#define WITH_CONSTANT_METHOD(method, function, ...)                                                \
    ((method) == BY_QUADS         ? function(BY_QUADS, __VA_ARGS__)                                \
     : (method) == BY_SHORT_PAIRS ? function(BY_SHORT_PAIRS, __VA_ARGS__)                          \
                                  : function(BY_SIGNED_PAIRS, __VA_ARGS__))
#else
#define WITH_CONSTANT_METHOD(method, function, ...) function(BY_QUADS, __VA_ARGS__)
#endif

static inline byte_method byte_method_for(bool has_quads, const quantized *weight)
{
    return has_quads ? BY_QUADS : level_centre(weight) <= 16 ? BY_SHORT_PAIRS : BY_SIGNED_PAIRS;
}

/* Whether a weight's bytes are level + centre. A sum must then start from minus the centre times x.
 * Otherwise they are levels. */
CPU_INLINE bool is_lifted(byte_method method)
{
#ifdef VECTOR_X86
    return method != BY_SIGNED_PAIRS;
#else
    (void)method;
    return false;
#endif
}

#ifdef VECTOR_X86
CPU_INLINE vi32 add_pairs(vi32 shorts)
{
    return (vi32)VECTOR_X86(madd_epi16)((vi64)shorts, VECTOR_X86(set1_epi16)(1));
}

CPU_INLINE vi32 byte_sums_add(byte_method method, vi32 sums, vu8 weight, vu8 x)
{
    if (method == BY_QUADS) {
        return (vi32)quads_multiply_add((vu32)sums, (vu32)weight, (vu32)x);
    }
    if (method == BY_SHORT_PAIRS) {
        return (vi32)((vu16)sums + (vu16)VECTOR_X86(maddubs_epi16)((vi64)weight, (vi64)x));
    }
#if VECTOR_BYTES == 64
    const vi64 signed_x =
        _mm512_mask_sub_epi8((vi64)x, _mm512_movepi8_mask((vi64)weight), (vi64){0}, (vi64)x);
#else
    const vi64 signed_x = _mm256_sign_epi8((vi64)x, (vi64)weight);
#endif
    return sums +
           add_pairs((vi32)VECTOR_X86(maddubs_epi16)(VECTOR_X86(abs_epi8)((vi64)weight), signed_x));
}

CPU_INLINE vf32 byte_sums_total(byte_method method, vi32 sums)
{
    return __builtin_convertvector(method == BY_SHORT_PAIRS ? add_pairs(sums) : sums, vf32);
}
#else
CPU_INLINE vi32 byte_sums_add(byte_method method CPU_UNUSED, vi32 sums, vu8 weight, vu8 x)
{
    return (vi32)quads_multiply_add((vu32)sums, (vu32)weight, (vu32)x);
}

CPU_INLINE vf32 byte_sums_total(byte_method method CPU_UNUSED, vi32 sums)
{
    return __builtin_convertvector(sums, vf32);
}
#endif

#endif
#endif
