/* A few rows times a quantized weight, as in decoding. x stays f32, so its outliers cost no
 * accuracy.
 *
 * Sums are taken before their scale, so they can overflow early. A call whose result is not
 * finite is therefore declined, and done again by the general method. */
#include <stdatomic.h>

#include "kernels/simd/bytes.h"
#include "kernels/simd/half.h"
#include "methods.h"

/* Rows of the weight that are read side by side, and the most of each that is unpacked at once. */
enum { TOGETHER = 4, STRETCH = 2048, STRETCH_SCALES = TOGETHER * STRETCH / 16 + SCALES_SPILL };

/* The sums of a row of the result that are made before they are stored. */
enum { MOST_SUMS = 2048 };

typedef struct few_rows_job {
    const tn_call *call;
    const quantized *weight;
    const float *x;
    const char *bias;
    int64_t rows, k, granule;
    atomic_bool not_finite;
} few_rows_job;

/* The constants that make an instance of a loop. */
typedef struct form {
    int64_t granule;
    bool is_f8, has_offsets;
} form;

/* The same part of TOGETHER rows. Where there are fewer, the last one stands in for the rest. */
typedef struct stretch {
    const int8_t *levels[TOGETHER];
    const float *scales[TOGETHER], *offsets[TOGETHER];
    int64_t count;
    int64_t ahead;       /* the bytes of a granule in memory */
    const uint8_t *next; /* what is fetched meanwhile */
    float centre;
} stretch;

typedef struct workbench {
    _Alignas(64) int8_t levels[TOGETHER][STRETCH + 64];
    float scales[STRETCH_SCALES], offsets[STRETCH_SCALES];
} workbench;

static stretch stretch_of(workbench *w, const quantized *q, row_span span, int64_t granule)
{
    const bool in_place = q->scheme == TN_SCHEME_Q8 || q->scheme == TN_SCHEME_MXFP8;
    const int64_t granules = span.count / granule;
    const uint8_t *first = q->bytes + span.row * q->row_bytes;
    stretch s = {.count = span.count,
                 .ahead = TOGETHER * granule * q->bits / 8,
                 .next = first + 2 * TOGETHER * q->row_bytes + TOGETHER * span.first * q->bits / 8,
                 .centre = (float)level_centre(q)};
    if (!in_place) {
        levels_unpack(w->levels[0], sizeof w->levels[0], q, span, 0);
    }
    scales_widen(w->scales, w->offsets, q,
                 (row_span){span.row, span.rows, span.first / granule, granules}, granule,
                 level_unit(q->scheme));
    for (int64_t i = 0; i < TOGETHER; i++) {
        const int64_t row = cpu_min(i, span.rows - 1);
        s.levels[i] =
            in_place ? (const int8_t *)first + row * q->row_bytes + span.first : w->levels[row];
        s.scales[i] = w->scales + row * granules;
        s.offsets[i] = w->offsets + row * granules;
    }
    return s;
}

/* An f8e4m3 is the f16 with the same exponent and fraction bits, times 256. */
CPU_INLINE vf32 load_f8(const int8_t *from)
{
    typedef int16_t halves __attribute__((vector_size(VECTOR_BYTES / 2)));
#if VECTOR_BYTES == 64
    const halves codes = (halves)_mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)from));
#elif VECTOR_BYTES == 32
    const halves codes = (halves)_mm_cvtepi8_epi16(_mm_loadl_epi64((const __m128i *)from));
#else
    const halves codes = __builtin_convertvector(*(const vi8_quarter *)from, halves);
#endif
    const halves bits = (codes * 128 & ~0x4000) | (((codes & 0x7f) == 0x7f) & 0x7e00);
    return vf32_load_f16((const uint16_t *)&bits) * 256;
}

/* With offsets these are elements, and else they lack their scale. */
CPU_INLINE vf32 values_at(form f, const stretch *s, int row, int64_t at)
{
    if (f.is_f8) {
        return load_f8(s->levels[row] + at);
    }
    const vf32 levels = __builtin_convertvector(vi32_load_i8(s->levels[row] + at), vf32);
    const size_t granule = (size_t)at / (size_t)f.granule;
    return f.has_offsets ? (levels + s->centre) * s->scales[row][granule] + s->offsets[row][granule]
                         : levels;
}

CPU_INLINE void fetch_next(const stretch *s, int64_t granule)
{
    __builtin_prefetch(s->next + granule * s->ahead, 0, 2);
    __builtin_prefetch(s->next + granule * s->ahead + 64, 0, 2);
}

/* For linear: adds the dot product of x with each row to its y. */
CPU_INLINE void add_dots(form f, float *y, const float *x, const stretch *s)
{
    vf32 sums[TOGETHER] = {{0}};
    for (int64_t at = 0, granule = 0; at < s->count; at += f.granule, granule++) {
        fetch_next(s, granule);
#pragma GCC unroll 4
        for (int row = 0; row < TOGETHER; row++) {
            vf32 sum = values_at(f, s, row, at) * vf32_load(x + at);
#pragma GCC unroll 8
            for (int64_t i = VF32_LANES; i < f.granule; i += VF32_LANES) {
                sum = vf32_fma(values_at(f, s, row, at + i), vf32_load(x + at + i), sum);
            }
            sums[row] = f.has_offsets
                            ? sums[row] + sum
                            : vf32_fma(sum, vf32_splat(s->scales[row][granule]), sums[row]);
        }
    }
#pragma GCC unroll 4
    for (int row = 0; row < TOGETHER; row++) {
        y[row] += vf32_sum_lanes(sums[row]);
    }
}

/* For matmul: adds each row times its element of x to y. */
CPU_INLINE void add_rows(form f, float *y, const float *x, const stretch *s)
{
    for (int64_t at = 0, granule = 0; at < s->count; at += f.granule, granule++) {
        vf32 factors[TOGETHER];
        fetch_next(s, granule);
#pragma GCC unroll 4
        for (int row = 0; row < TOGETHER; row++) {
            factors[row] = vf32_splat(f.has_offsets ? x[row] : x[row] * s->scales[row][granule]);
        }
#pragma GCC unroll 2
        for (int64_t i = at; i < at + f.granule; i += VF32_LANES) {
            vf32 sum = {0};
#pragma GCC unroll 4
            for (int row = 0; row < TOGETHER; row++) {
                sum = vf32_fma(values_at(f, s, row, i), factors[row], sum);
            }
            vf32_store(y + i, vf32_load(y + i) + sum);
        }
    }
}

CPU_INLINE void add_in_form(form f, bool is_linear, float *y, const float *x, const stretch *s)
{
    if (is_linear) {
        add_dots(f, y, x, s);
    } else {
        add_rows(f, y, x, s);
    }
}

static CPU_NOINLINE void add_stretch(const few_rows_job *job, float *y, const float *x, stretch s)
{
    const bool is_linear = job->call->op == TN_OP_LINEAR, is_wide = job->granule == 32;
    if (job->weight->scheme == TN_SCHEME_MXFP8) {
        is_wide ? add_in_form((form){32, true, false}, is_linear, y, x, &s)
                : add_in_form((form){16, true, false}, is_linear, y, x, &s);
    } else if (scheme_has_offsets(job->weight->scheme)) {
        is_wide ? add_in_form((form){32, false, true}, is_linear, y, x, &s)
                : add_in_form((form){16, false, true}, is_linear, y, x, &s);
    } else {
        is_wide ? add_in_form((form){32, false, false}, is_linear, y, x, &s)
                : add_in_form((form){16, false, false}, is_linear, y, x, &s);
    }
}

/* The sums of each row of x are `stride` apart, and are those of `count` columns. */
static void sum_linear(const few_rows_job *job, float *y, int64_t stride, int64_t column,
                       int64_t count)
{
    workbench w;
    for (int64_t done = 0; done < count; done += TOGETHER) {
        quantized_fetch(job->weight, column + done + 2 * (int64_t)TOGETHER, TOGETHER, false);
        for (int64_t at = 0; at < job->k; at += STRETCH) {
            const row_span span = {column + done, cpu_min(TOGETHER, count - done), at,
                                   cpu_min(STRETCH, job->k - at)};
            const stretch s = stretch_of(&w, job->weight, span, job->granule);
            for (int64_t row = 0; row < job->rows; row++) {
                add_stretch(job, y + row * stride + done, job->x + row * job->k + at, s);
            }
        }
    }
}

static void sum_matmul(const few_rows_job *job, float *y, int64_t stride, int64_t column,
                       int64_t count)
{
    _Static_assert((int)MOST_SUMS <= STRETCH, "the columns are one stretch");
    workbench w;
    for (int64_t at = 0; at < job->k; at += TOGETHER) {
        const row_span span = {at, cpu_min(TOGETHER, job->k - at), column, count};
        stretch s = stretch_of(&w, job->weight, span, job->granule);
        s.next = (const uint8_t *)s.levels[0]; /* parts of rows are left to the hardware */
        for (int64_t row = 0; row < job->rows; row++) {
            float x[TOGETHER] = {0};
            memcpy(x, job->x + row * job->k + at, (size_t)span.rows * sizeof(float));
            add_stretch(job, y + row * stride, x, s);
        }
    }
}

static void multiply_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    few_rows_job *job = context;
    _Alignas(64) float y[MOST_SUMS];
    const int64_t step = MOST_SUMS / job->rows / 32 * 32;
    for (; begin < end; begin += step) {
        const int64_t count = cpu_min(step, end - begin), stride = cpu_round_up(count, 32);
        memset(y, 0, (size_t)(job->rows * stride) * sizeof *y);
        (job->call->op == TN_OP_LINEAR ? sum_linear : sum_matmul)(job, y, stride, begin, count);
        for (int64_t row = 0; row < job->rows; row++) {
            int32_t not_finite = 0;
            for (int64_t i = row * stride; i < row * stride + count; i++) {
                not_finite |= !(fabsf(y[i]) < INFINITY);
            }
            if (not_finite) {
                job->not_finite = true;
            }
            finish_sums(job->call, job->bias, y + row * stride, row, begin, count);
        }
    }
}

/* From here on, expanding the weight once is quicker. */
static int64_t most_rows(const tn_call *call, const quantized *weight)
{
    return call->op == TN_OP_LINEAR && has_level_panels(weight) ? 3 : 6;
}

tn_status multiply_few_rows(const tn_call *call, const quantized *weight, const char *bias)
{
    const tn_operand *x = call->inputs[0];
    few_rows_job job = {.call = call,
                        .weight = weight,
                        .bias = bias,
                        .rows = x->dims[0],
                        .k = x->dims[1],
                        .granule = quantized_granule(weight)};
    if (x->dtype == TN_F64 || job.rows > most_rows(call, weight) || job.granule == 0 ||
        weight->length % job.granule) {
        return TN_DECLINED;
    }
    const tn_status status = operand_as_sums(call, x, (void **)&job.x);
    if (status == TN_OK) {
        /* Long ranges run on through memory. */
        const int64_t n = call->outputs[0]->dims[1];
        const int64_t pieces =
            (call->op == TN_OP_LINEAR ? 4 : 1) * (int64_t)cpu_pool_threads(cpu_pool_of(call));
        const int64_t grain = cpu_max(n / pieces / 32, 1 + 1024 / job.k) * 32;
        cpu_parallel_for(cpu_pool_of(call), n, grain, multiply_range, &job);
    }
    return status == TN_OK && job.not_finite ? TN_DECLINED : status;
}
