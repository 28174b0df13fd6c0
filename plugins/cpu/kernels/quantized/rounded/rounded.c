#include "rounded.h"

#include <float.h>

#include "kernels/quantized/codes.h"
#include "kernels/quantized/methods.h"

#ifdef CPU_HAS_QUADS

/* A whole row of x, and a whole panel of the weight, are held at a time. */
enum { MOST_LENGTH = 32768 };

/* From here on, turning the weight into panels pays. */
enum { MOST_DOT_ROWS = 3 };

/* Elements of x that are widened at a time. */
enum { CHUNK = 512 };

/* For floats without a sign, NaN included. */
CPU_INLINE vf32 larger_bits(vf32 a, vf32 b)
{
#ifdef VECTOR_X86
    return (vf32)VECTOR_X86(max_epi32)((vi64)a, (vi64)b);
#else
    return (vf32)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
#endif
}

CPU_INLINE vf32 add_as_ints(vf32 a, vf32 b)
{
    return (vf32)((vi32)a + (vi32)b);
}

/* What round_granule needs of the weight. */
typedef struct partner {
    byte_method method;
    int32_t centre;
    bool in_quads;
} partner;

/* The vector from element `at` on, once each eight have their even ones first. */
CPU_INLINE vf32 load_evens_first(const float *x, int64_t at)
{
    const vi32 place = vi32_iota() + (int32_t)(at % 8), first = (vi32)vf32_load(x + at / 8 * 8);
    const vi32 second = VF32_LANES < 8 ? (vi32)vf32_load(x + at / 8 * 8 + VF32_LANES) : first;
    return (vf32)pick_words(first, second, place / 8 * 8 + place % 4 * 2 + place / 4 % 2);
}

/* A granule that is not finite gets such a scale, and bytes of 0. */
CPU_INLINE void round_granule(int64_t granule, rounded_granule *to, const float *x, partner with)
{
    const int32_t centre = with.centre;
    vf32 largest = vf32_abs(vf32_load(x));
#pragma GCC unroll 8
    for (int64_t i = VF32_LANES; i < granule; i += VF32_LANES) {
        largest = larger_bits(largest, vf32_abs(vf32_load(x + i)));
    }
    const float scale = vf32_fold(largest, 1, larger_bits)[0] * (1.0F / 127);
    const bool is_usual = scale >= FLT_MIN && scale <= FLT_MAX;
    const vf32 inverse = vf32_splat(is_usual ? 1 / scale : 0);
    const vf32 rounder = vf32_splat(0x1.8p23F); /* has no bits below 1 */
    vi32 sums = {0};
#pragma GCC unroll 8
    for (int64_t i = 0; i < granule; i += VF32_LANES) {
        const vi32 bits = (vi32)vf32_fma(with.in_quads ? vf32_load(x + i) : load_evens_first(x, i),
                                         inverse, rounder);
        const vi32 whole = is_usual ? bits - (vi32)rounder : (vi32){0};
        vi32_store_i8((int8_t *)(to + 1) + i, whole);
        sums += whole;
    }
    /* The first two terms of each four share 16 bits of a lane, as do the last two. */
    sums = (vi32)vf32_fold((vf32)(sums + vi32_swap(sums, 1)), 4, add_as_ints);
    const int32_t low = sums[0], high = sums[2];
    const uint32_t shorts = (uint32_t)(-centre * high) << 16 | (uint16_t)(-centre * low);
    *to = (rounded_granule){.scale = scale,
                            .sum = scale * (float)(low + high),
                            .start = with.method == BY_SHORT_PAIRS ? (int32_t)shorts
                                                                   : -centre * (low + high)};
}

void round_row(char *to, int64_t stride, const rounded_product *p, int64_t row)
{
    const tn_operand *x = p->call->inputs[0];
    const int64_t k = x->dims[1], size = cpu_dtype_size(x->dtype), granule = p->granule;
    const partner with = {p->method, is_lifted(p->method) ? level_centre(p->weight) : 0,
                          packing_is_in_quads(packing_of(p->weight))};
    for (int64_t done = 0; done < k; done += CHUNK) {
        const int64_t count = cpu_min(CHUNK, k - done);
        const void *from = (const char *)tn_operand_data(x) + (row * k + done) * size;
        float widened[CHUNK];
        if (x->dtype != TN_F32 || count % granule) {
            memset(widened, 0, sizeof widened);
            span_widen(widened, from, x->dtype, 1, count);
            from = widened;
        }
        for (int64_t i = 0; i < count; i += granule, to += stride) {
            granule == 32 ? round_granule(32, (rounded_granule *)to, (const float *)from + i, with)
                          : round_granule(16, (rounded_granule *)to, (const float *)from + i, with);
        }
    }
}

tn_status multiply_rounded(const tn_call *call, const quantized *weight, const char *bias)
{
    const tn_operand *x = call->inputs[0];
    if (x->dtype == TN_F64 || weight->scheme == TN_SCHEME_MXFP8 ||
        !quantized_has_granules(weight) || weight->length > MOST_LENGTH) {
        return TN_DECLINED;
    }
    const int64_t granule = quantized_granule(weight);
    const rounded_product p = {.call = call,
                               .weight = weight,
                               .bias = bias,
                               .method = byte_method_for(cpu_has_quads(call), weight),
                               .granule = granule,
                               .granules = cpu_ceil_div(weight->length, granule)};
    return x->dims[0] <= MOST_DOT_ROWS ? multiply_rounded_dots(&p) : multiply_rounded_tiles(&p);
}

#else

tn_status multiply_rounded(const tn_call *call CPU_UNUSED, const quantized *weight CPU_UNUSED,
                           const char *bias CPU_UNUSED)
{
    return TN_DECLINED;
}

#endif
