/* A row of x meets the weight's codes as they come out of memory, so each lane sums eight terms of
 * one granule. This is decoding, whose speed is that of the memory. */
#include "kernels/quantized/codes.h"
#include "kernels/quantized/methods.h"
#include "kernels/simd/totals.h"
#include "rounded.h"

#ifdef CPU_HAS_BYTE_SUMS

/* Rows of the weight that are read side by side. */
enum { TOGETHER = 4 };

/* The rows that have their scales widened at once have about this many, or are TOGETHER. */
enum { BATCH_GRANULES = 512 };

/* The sums of a row of the result that are made before they are stored. */
enum { MOST_SUMS = 512 };

enum { AHEAD_BYTES = 4096 };

/* What a step of the weight needs of x, lane by lane. */
typedef struct x_step {
    code_pair bytes;
    vi32 start;
    vf32 scale;
} x_step;

typedef struct dots_job {
    rounded_product p;
    code_reader reader;
    int64_t rows, steps, batch;
    x_step *x;   /* [rows, steps] */
    float *sums; /* [rows, granules], for the offsets */
    char *scratch;
    int64_t worker_bytes;
} dots_job;

/* TOGETHER rows. Where there are fewer, `apart` is 0 and they are all one. */
typedef struct row_group {
    const uint8_t *bytes;
    const float *scales, *offsets;
    int64_t apart;
} row_group;

CPU_INLINE vi32 start_of(byte_method method, code_pair x, int32_t centre)
{
    const vi32 half = byte_sums_add(method, (vi32){0}, vu8_splat(centre), -x.part[0]);
    return is_lifted(method) ? byte_sums_add(method, half, vu8_splat(centre), -x.part[1])
                             : (vi32){0};
}

/* Gives x the order in which read_codes gives the weight. */
static void prepare_row(dots_job *job, int64_t row, char *granules)
{
    static const uint8_t evens_first[] = {0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15};
    const rounded_product *p = &job->p;
    const int64_t size = rounded_granule_bytes(p->granule), per_step = CODE_STEP / p->granule;
    const vi32 granule_of_lane = vi32_iota() >> (p->granule == 32 ? 2 : 1);
    round_row(granules, size, p, row);
    for (int64_t step = 0; step < job->steps; step++) {
        x_step *to = job->x + row * job->steps + step;
        vu8 bytes[2] = {{0}};
        to->scale = (vf32){0};
        for (int64_t i = 0; i < cpu_min(per_step, p->granules - step * per_step); i++) {
            const rounded_granule *from = (const void *)(granules + (step * per_step + i) * size);
            for (int64_t at = 0; at < p->granule; at += 16) {
                memcpy((char *)bytes + i * p->granule + at, (const char *)(from + 1) + at, 16);
            }
            to->scale =
                vf32_select(granule_of_lane == (int32_t)i, vf32_splat(from->scale), to->scale);
            job->sums[row * p->granules + step * per_step + i] = from->sum;
        }
        for (int half = 0; half < 2 && !packing_is_in_quads(job->reader.packing); half++) {
            bytes[half] = vu8_look_up(bytes[half], vu8_repeat(evens_first));
        }
        to->bytes = deal_words(bytes[0], bytes[1]);
        to->start = WITH_CONSTANT_METHOD(p->method, start_of, to->bytes, level_centre(p->weight));
    }
}

/* Lane i is scales[picks[i]]. */
CPU_INLINE vf32 spread_scales(const float *scales, vi32 picks)
{
#if VECTOR_BYTES == 64
    return _mm512_permutexvar_ps((vi64)picks, _mm512_castps256_ps512(_mm256_loadu_ps(scales)));
#elif VECTOR_BYTES == 32
    return _mm256_permutevar8x32_ps(_mm256_castps128_ps256(_mm_loadu_ps(scales)), (vi64)picks);
#else
    return (vf32)vu8_look_up(vu8_load(scales), (vu8)(picks * 0x04040404 + 0x03020100));
#endif
}

/* What does not change along a row. */
typedef struct walk {
    code_reader reader;
    vu8 centre;
    int64_t row_bytes, row_scales; /* from one row of the group to the next */
} walk;

CPU_INLINE void add_step(int32_t packing, byte_method method, vf32 sums[TOGETHER], const walk *w,
                         const uint8_t *bytes, const float *scales, vi32 picks, const x_step *x,
                         int64_t first, int64_t count)
{
#pragma GCC unroll 4
    for (int i = 0; i < TOGETHER; i++) {
        const code_pair codes =
            read_codes(packing, &w->reader, bytes + i * w->row_bytes, first, count);
        vi32 sum = is_lifted(method) ? x->start : (vi32){0};
#pragma GCC unroll 2
        for (int half = 0; half < 2; half++) {
            const vu8 weight = is_lifted(method) ? codes.part[half] : codes.part[half] - w->centre;
            sum = byte_sums_add(method, sum, weight, x->bytes.part[half]);
        }
        const vf32 scale = spread_scales(scales + i * w->row_scales, picks) * x->scale;
        sums[i] = vf32_fma(byte_sums_total(method, sum), scale, sums[i]);
    }
}

/* The offsets here are those of the levels. */
CPU_INLINE void add_offsets(vf32 sums[TOGETHER], const float *offsets, int64_t apart,
                            const float *x_sums, int64_t granules)
{
    for (int64_t at = 0; at < granules; at += VF32_LANES) {
        const int64_t some = cpu_min(VF32_LANES, granules - at);
        const vf32 x = vf32_load_first(x_sums + at, some, 0);
#pragma GCC unroll 4
        for (int i = 0; i < TOGETHER; i++) {
            sums[i] = vf32_fma(vf32_load_first(offsets + i * apart + at, some, 0), x, sums[i]);
        }
    }
}

/* Stores the dot products of a row of x with `count` rows of the weight, which is a multiple of
 * TOGETHER or else 1. */
CPU_INLINE void multiply_rows(int32_t packing, byte_method method, const dots_job *job, float *y,
                              int64_t x_row, row_group rows, int64_t count)
{
    const quantized *q = job->p.weight;
    const int64_t granules = job->p.granules, length = q->length;
    const int64_t per_step = CODE_STEP / job->p.granule, step_bytes = CODE_STEP * q->bits / 8;
    const walk w = {job->reader, vu8_splat(level_centre(q)), rows.apart * q->row_bytes,
                    rows.apart * granules};
    /* A lane beyond the end has no terms, but must not meet the next row's scale, which may be NaN.
     */
    const vi32 picks = vi32_iota() >> (job->p.granule == 32 ? 2 : 1);
    const vi32 last_picks = picks & (picks < (int32_t)(granules - (job->steps - 1) * per_step));
    const int64_t lines = packing == PACKING_TABLE ? 4 : packing == PACKING_F6 ? 6 : packing;
    for (int64_t done = 0; done < count; done += TOGETHER) {
        const uint8_t *bytes = rows.bytes + done * w.row_bytes, *ahead = bytes + AHEAD_BYTES;
        const float *scales = rows.scales + done * granules;
        const x_step *x = job->x + x_row * job->steps;
        vf32 sums[TOGETHER] = {{0}};
        int64_t first = 0;
        ahead += TOGETHER * w.row_bytes;
        for (; first + CODE_STEP <= length; first += CODE_STEP, scales += per_step, x++) {
#pragma GCC unroll 8
            for (int64_t at = 0; at < lines * VECTOR_BYTES; at += 64) {
                __builtin_prefetch(ahead + at);
            }
            ahead += TOGETHER * step_bytes;
            add_step(packing, method, sums, &w, bytes, scales, picks, x, first, CODE_STEP);
        }
        if (first < length) {
            for (; ahead < bytes + AHEAD_BYTES + 2 * TOGETHER * w.row_bytes; ahead += 64) {
                __builtin_prefetch(ahead);
            }
            add_step(packing, method, sums, &w, bytes, scales, last_picks, x, first,
                     length - first);
        }
        if (rows.offsets) {
            add_offsets(sums, rows.offsets + done * granules, w.row_scales,
                        job->sums + x_row * granules, granules);
        }
        vf32_store_first(y + done, cpu_min(TOGETHER, count), vf32_sum_four(sums));
    }
}

/* A packing has just one method besides the instruction, except for those with a table. */
CPU_INLINE void multiply_packing(int32_t packing, const dots_job *job, float *y, int64_t x_row,
                                 row_group rows, int64_t count)
{
    const byte_method method = job->p.method == BY_QUADS  ? BY_QUADS
                               : packing <= 5             ? BY_SHORT_PAIRS
                               : packing != PACKING_TABLE ? BY_SIGNED_PAIRS
                                                          : job->p.method;
#ifdef VECTOR_X86
    method == BY_QUADS ? multiply_rows(packing, BY_QUADS, job, y, x_row, rows, count)
    : method == BY_SHORT_PAIRS
        ? multiply_rows(packing, BY_SHORT_PAIRS, job, y, x_row, rows, count)
        : multiply_rows(packing, BY_SIGNED_PAIRS, job, y, x_row, rows, count);
#else
    multiply_rows(packing, method, job, y, x_row, rows, count);
#endif
}

static CPU_NOINLINE void multiply_group(const dots_job *job, float *y, int64_t x_row,
                                        row_group rows, int64_t count)
{
    WITH_CONSTANT_PACKING(job->reader.packing, multiply_packing, job, y, x_row, rows, count);
}

/* The sums of each row of x are MOST_SUMS apart. */
static void multiply_batch(const dots_job *job, float *y, int64_t column, int64_t count,
                           float *scales)
{
    const quantized *q = job->p.weight;
    const int64_t granules = job->p.granules, whole = count / TOGETHER * TOGETHER;
    float *offsets = scales + job->batch * granules + SCALES_SPILL;
    const bool has_offsets = scheme_has_offsets(q->scheme);
    quantized_fetch(q, column + 2 * job->batch, job->batch, false);
    scales_widen(scales, offsets, q, (row_span){column, count, 0, granules}, job->p.granule,
                 level_unit(q->scheme));
    if (has_offsets) {
        offsets_for_levels(offsets, scales, count * granules, q);
    }
    for (int64_t done = 0, some; done < count; done += some) {
        some = done < whole ? whole : 1;
        const row_group rows = {q->bytes + (column + done) * q->row_bytes, scales + done * granules,
                                has_offsets ? offsets + done * granules : NULL, done < whole};
        for (int64_t row = 0; row < job->rows; row++) {
            multiply_group(job, y + row * MOST_SUMS + done, row, rows, some);
        }
    }
}

static void multiply_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const dots_job *job = context;
    float *y = (float *)(job->scratch + worker * job->worker_bytes);
    for (; begin < end; begin += MOST_SUMS) {
        const int64_t count = cpu_min(MOST_SUMS, end - begin);
        for (int64_t done = 0; done < count; done += job->batch) {
            multiply_batch(job, y + done, begin + done, cpu_min(job->batch, count - done),
                           y + job->rows * MOST_SUMS);
        }
        for (int64_t row = 0; row < job->rows; row++) {
            finish_sums(job->p.call, job->p.bias, y + row * MOST_SUMS, row, begin, count);
        }
    }
}

tn_status multiply_rounded_dots(const rounded_product *p)
{
    cpu_pool *pool = cpu_pool_of(p->call);
    const int64_t n = p->call->outputs[0]->dims[1], length = p->weight->length;
    dots_job job = {.p = *p,
                    .reader = code_reader_of(p->weight),
                    .rows = p->call->inputs[0]->dims[0],
                    .steps = cpu_ceil_div(length, CODE_STEP),
                    .batch = cpu_max(1, BATCH_GRANULES / TOGETHER / p->granules) * TOGETHER};
    /* Long ranges run on through memory. */
    const int64_t grain =
        cpu_max(n / (4 * (int64_t)cpu_pool_threads(pool)) / 16, 1 + 4096 / length) * 16;
    const int64_t x_bytes = job.rows * job.steps * (int64_t)sizeof(x_step);
    const int64_t sums_bytes = cpu_round_up(job.rows * p->granules * 4, 64);
    job.worker_bytes = cpu_round_up(
        cpu_max(4 * (job.rows * MOST_SUMS + 2 * (job.batch * p->granules + SCALES_SPILL)),
                p->granules * rounded_granule_bytes(p->granule)),
        64);
    const int64_t bytes = x_bytes + sums_bytes + cpu_pool_width(pool, n, grain) * job.worker_bytes;
    const tn_status status = cpu_scratch(p->call, (size_t)bytes, (void **)&job.x);
    if (status != TN_OK) {
        return status;
    }
    job.sums = (float *)((char *)job.x + x_bytes);
    job.scratch = (char *)job.sums + sums_bytes;
    for (int64_t row = 0; row < job.rows; row++) {
        prepare_row(&job, row, job.scratch);
    }
    cpu_parallel_for(pool, n, grain, multiply_range, &job);
    return TN_OK;
}

#endif
