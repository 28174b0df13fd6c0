/* A few rows times a quantized weight, as in decoding. Values are widened in registers, 32 at a
 * time, and their sum is scaled once. x stays f32, so its outliers cost no accuracy. */
#include "kernels/vector.h"
#include "quantized.h"

#if VECTOR_BYTES > 16

#define GROUP ((int64_t)32)
#define GROUP_VECTORS (GROUP / VF32_LANES)
#define MAX_ROWS 6

/* Rows of the weight that are read side by side, each from its own share of a range. */
#define STREAMS 4

typedef struct dots_job {
    const quantized *weight;
    const tn_operand *out;
    int64_t k;
    const float *x;
    const char *bias;
    float *y;
} dots_job;

/* A group's values are these many times what `decode_sixteen` gives. */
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
    return __builtin_convertvector((vi32)VECTOR_X86(cvtepi8_epi32)(bytes), vf32);
}

CPU_INLINE __m128i load_lanes_of_bytes(const uint8_t *from)
{
    return VF32_LANES == 16 ? _mm_loadu_si128((const __m128i *)from)
                            : _mm_loadl_epi64((const __m128i *)from);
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
        for (int64_t i = 0; i < 16 / VF32_LANES; i++) {
            to[i] = widen_bytes(load_lanes_of_bytes(from + i * VF32_LANES));
        }
        return;
    }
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

/* The lanes of a group's dot product with x, before its scale. */
CPU_INLINE vf32 dot_group(tn_scheme scheme, const uint8_t *group, const float *x)
{
    vf32 values[GROUP_VECTORS];
    decode_sixteen(scheme, values, group);
    decode_sixteen(scheme, values + GROUP_VECTORS / 2, group + 2 * scheme_bits(scheme));
    vf32 sum = values[0] * vf32_load(x);
    for (int64_t i = 1; i < GROUP_VECTORS; i++) {
        sum = vf32_fma(values[i], vf32_load(x + i * VF32_LANES), sum);
    }
    return sum * unit_of(scheme);
}

CPU_INLINE void dot_range(tn_scheme scheme, const dots_job *job, const float *x, float *y,
                          int64_t begin, int64_t end)
{
    const quantized q = *job->weight;
    const int64_t share = cpu_ceil_div(end - begin, STREAMS), k = job->k;
    for (int64_t first = begin; first < begin + share; first++) {
        int64_t rows[STREAMS];
        vf32 sums[STREAMS];
#pragma GCC unroll 4
        for (int s = 0; s < STREAMS; s++) {
            rows[s] = cpu_min(first + s * share, end - 1);
            sums[s] = (vf32){0};
        }
        for (int64_t i = 0, block = 0, block_end = q.block; i < k; i += GROUP) {
#pragma GCC unroll 4
            for (int s = 0; s < STREAMS; s++) {
                const uint8_t *group =
                    q.bytes + rows[s] * q.row_bytes + (i >> 3) * scheme_bits(scheme);
                const float scale = scale_at(scheme, q.scales, rows[s] * q.row_scales + block);
                __builtin_prefetch(group + 512);
                sums[s] = vf32_fma(dot_group(scheme, group, x + i), vf32_splat(scale), sums[s]);
            }
            if (i + GROUP == block_end) {
                block++;
                block_end += q.block;
            }
        }
#pragma GCC unroll 4
        for (int s = 0; s < STREAMS; s++) {
            y[rows[s]] = vf32_sum_lanes(sums[s]);
        }
    }
}

#define DOT_INSTANCE(id, name, number, bits, values, scales)                                       \
    static void dot_##name(const dots_job *job, const float *x, float *y, int64_t begin,           \
                           int64_t end)                                                            \
    {                                                                                              \
        dot_range(TN_SCHEME_##id, job, x, y, begin, end);                                          \
    }
TN_SCHEME_TABLE(DOT_INSTANCE)

static void dot_rows(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
#define DOT_ENTRY(id, name, number, bits, values, scales) [number] = dot_##name,
    static void (*const dots[])(const dots_job *, const float *, float *, int64_t,
                                int64_t) = {TN_SCHEME_TABLE(DOT_ENTRY)};
    const dots_job *job = context;
    const tn_operand *out = job->out;
    const int64_t n = out->dims[1];
    /* With several rows of x, a part of the weight stays in the cache for all of them. */
    const int64_t step = out->dims[0] == 1 ? n : STREAMS * (1 + 32768 / job->k);
    for (; begin < end; begin += step) {
        const int64_t count = cpu_min(step, end - begin);
        for (int64_t row = 0; row < out->dims[0]; row++) {
            dots[job->weight->scheme](job, job->x + row * job->k, job->y, begin, begin + count);
            if (job->bias) {
                span_add(job->y + begin, job->bias + begin * 4, TN_F32, count);
            }
            span_narrow((char *)tn_operand_data(out) +
                            (row * n + begin) * cpu_dtype_size(out->dtype),
                        out->dtype, job->y + begin, count);
        }
    }
}

tn_status linear_by_dots(const tn_call *call, const quantized *weight, const char *bias)
{
    const tn_operand *x = call->inputs[0], *out = call->outputs[0];
    dots_job job = {.weight = weight, .out = out, .k = x->dims[1], .bias = bias};
    if (x->dtype == TN_F64 || x->dims[0] > MAX_ROWS || job.k % GROUP || weight->block % GROUP) {
        return TN_DECLINED;
    }
    tn_status status = operand_as_sums(call, x, (void **)&job.x);
    if (status == TN_OK) {
        status = cpu_host->scratch(call, (size_t)out->dims[1] * sizeof(float), (void **)&job.y);
    }
    if (status == TN_OK) {
        /* Long ranges keep each stream running on through memory. */
        const int64_t pieces = 4 * (int64_t)cpu_pool_threads(cpu_pool_of(call));
        const int64_t grain = cpu_max(cpu_ceil_div(out->dims[1], pieces), 1 + 32768 / job.k);
        cpu_parallel_for(cpu_pool_of(call), out->dims[1], cpu_round_up(grain, 16), dot_rows, &job);
    }
    return status;
}

#else

tn_status linear_by_dots(const tn_call *call CPU_UNUSED, const quantized *weight CPU_UNUSED,
                         const char *bias CPU_UNUSED)
{
    return TN_DECLINED;
}

#endif
