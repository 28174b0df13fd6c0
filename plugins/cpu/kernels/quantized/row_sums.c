/* matmul for a few rows: each row of the result is the sum of the weight's rows, each times its
 * element of x. The sums are kept in the order in which read_codes gives the columns.
 *
 * x is multiplied by the scales first, which can overflow early. A call whose result is not finite
 * is therefore declined, and done again by the general method. */
#include <stdatomic.h>

#include "methods.h"
#include "values.h"

/* From here on, expanding the weight once is quicker. */
enum { MOST_ROWS = 8 };

/* Rows of the weight that are read side by side, and the most columns that are summed at once. */
enum {
    TOGETHER = 4,
    MOST_COLUMNS = 4096,
    MOST_SCALES = TOGETHER * MOST_COLUMNS / 16 + SCALES_SPILL
};

typedef struct sums_job {
    const tn_call *call;
    const quantized *weight;
    code_reader reader;
    const float *x;
    int64_t rows, k, granule;
    char *scratch;
    int64_t worker_bytes;
    atomic_bool not_finite;
} sums_job;

/* Some columns of TOGETHER rows. Where there are fewer, the last one repeats with an x of 0. */
typedef struct strip {
    const uint8_t *bytes[TOGETHER];
    const float *scales[TOGETHER];
    float x[TOGETHER];
    int64_t first, count;
} strip;

CPU_INLINE void add_strip_as(int32_t packing, value_kind kind, const sums_job *job, float *y,
                             const strip *given)
{
    const strip s = *given;
    const code_reader reader = job->reader;
    const int shift = job->granule == 32 ? 5 : 4;
    const int64_t next_rows = TOGETHER * job->weight->row_bytes, bits = job->weight->bits;
    code_step step = {.centre = vu8_splat(level_centre(job->weight)),
                      .granules = granule_of_lanes(job->granule)};
    for (int64_t done = 0; done < s.count; done += CODE_STEP, y += CODE_STEP) {
        vf32 sums[STEP_VECTORS] = {{0}};
#pragma GCC unroll 1
        for (int row = 0; row < TOGETHER; row++) {
            const uint8_t *ahead = s.bytes[row] + next_rows + (s.first + done) * bits / 8;
            __builtin_prefetch(ahead);
            __builtin_prefetch(ahead + VECTOR_BYTES);
            step.codes = read_codes(packing, &reader, s.bytes[row], s.first + done, s.count - done);
            step.scales = s.scales[row] + (done >> shift);
            step.offsets = step.scales + MOST_SCALES;
            const vf32 factor =
                kind == OF_ELEMENTS ? vf32_splat(s.x[row]) : step_scales(&step) * s.x[row];
#pragma GCC unroll 8
            for (int i = 0; i < STEP_VECTORS; i++) {
                sums[i] = vf32_fma(step_values(kind, &step, i), factor, sums[i]);
            }
            sums[0] = with_nan_of(kind, &step, sums[0]);
        }
#pragma GCC unroll 8
        for (int i = 0; i < STEP_VECTORS; i++) {
            vf32_store(y + i * VF32_LANES, vf32_load(y + i * VF32_LANES) + sums[i]);
        }
    }
}

static CPU_NOINLINE void add_strip(const sums_job *job, float *y, const strip *s)
{
    WITH_CONSTANT_PACKING(job->reader.packing, WITH_CONSTANT_KIND, value_kind_of(job->weight),
                          add_strip_as, job, y, s);
}

static void sum_columns(const sums_job *job, float *y, int64_t stride, int64_t first, int64_t count)
{
    const quantized *q = job->weight;
    const int64_t granules = cpu_ceil_div(count, job->granule);
    float *scales = y + (job->rows + 1) * stride;
    memset(y, 0, (size_t)(job->rows * stride) * sizeof *y);
    for (int64_t at = 0; at < job->k; at += TOGETHER) {
        const int64_t some = cpu_min(TOGETHER, job->k - at);
        strip s = {.first = first, .count = count};
        scales_widen(scales, scales + MOST_SCALES, q,
                     (row_span){at, some, first / job->granule, granules}, job->granule,
                     level_unit(q->scheme));
        for (int64_t row = 0; row < job->rows; row++) {
            for (int64_t i = 0; i < TOGETHER; i++) {
                s.bytes[i] = q->bytes + (at + cpu_min(i, some - 1)) * q->row_bytes;
                s.scales[i] = scales + cpu_min(i, some - 1) * granules;
                s.x[i] = i < some ? job->x[row * job->k + at + i] : 0;
            }
            add_strip(job, y + row * stride, &s);
        }
    }
}

static void multiply_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    sums_job *job = context;
    float *y = (float *)(job->scratch + worker * job->worker_bytes);
    const bool in_quads = packing_is_in_quads(job->reader.packing);
    const float unit = value_unit(value_kind_of(job->weight));
    for (; begin < end; begin += MOST_COLUMNS) {
        const int64_t count = cpu_min(MOST_COLUMNS, end - begin);
        const int64_t stride = cpu_round_up(count, CODE_STEP);
        float *in_order = y + job->rows * stride;
        sum_columns(job, y, stride, begin, count);
        for (int64_t row = 0; row < job->rows; row++) {
            for (int64_t i = 0; i < count; i++) {
                in_order[i] = y[row * stride + place_of_element(in_quads, i)] * unit;
            }
            if (!are_finite(in_order, count)) {
                job->not_finite = true;
            }
            finish_sums(job->call, NULL, in_order, row, begin, count);
        }
    }
}

tn_status multiply_row_sums(const tn_call *call, const quantized *weight)
{
    const tn_operand *x = call->inputs[0];
    sums_job job = {.call = call,
                    .weight = weight,
                    .reader = code_reader_of(weight),
                    .rows = x->dims[0],
                    .k = x->dims[1],
                    .granule = quantized_granule(weight)};
    if (x->dtype == TN_F64 || job.rows > MOST_ROWS || !quantized_has_granules(weight)) {
        return TN_DECLINED;
    }
    const int64_t n = weight->length, threads = cpu_pool_threads(cpu_pool_of(call));
    const int64_t grain = cpu_max(n / threads / CODE_STEP, 1 + 256 / job.k) * CODE_STEP;
    const int64_t columns = cpu_round_up(cpu_min(n, MOST_COLUMNS), CODE_STEP);
    job.worker_bytes = 4 * ((job.rows + 1) * columns + 2 * (int64_t)MOST_SCALES);
    tn_status status = operand_as_sums(call, x, (void **)&job.x);
    if (status == TN_OK) {
        status = parallel_for_with_scratch(call, n, grain, multiply_range, &job, job.worker_bytes,
                                           &job.scratch);
    }
    return status == TN_OK && job.not_finite ? TN_DECLINED : status;
}
