/* A few rows times a quantized weight, as in decoding. Values are widened in registers, a group at
 * a time, and are never scaled one by one. x stays f32, so its outliers cost no accuracy.
 *
 * Sums are taken before their scale, so they can overflow early. A call whose result is not
 * finite is therefore declined, and done again by the general method. */
#include <stdatomic.h>

#include "decode.h"

#if VECTOR_BYTES > 16

#define MAX_ROWS 6

/* Rows of the weight that are read side by side, each from its own share of them. */
#define STREAMS 4

typedef struct few_rows_job {
    const quantized *weight;
    const tn_operand *out;
    bool is_linear;
    int64_t k;
    const float *x;
    const char *bias;
    float *y;
    atomic_bool not_finite;
    const tn_call *call;
} few_rows_job;

/* For linear: y[begin, end) are the dot products of x with those rows. */
CPU_INLINE void dot_range(tn_scheme scheme, const few_rows_job *job, const float *x, int64_t begin,
                          int64_t end)
{
    const quantized q = *job->weight;
    const int64_t share = cpu_ceil_div(end - begin, STREAMS), k = job->k;
    for (int64_t first = begin; first < begin + share; first++) {
        int64_t rows[STREAMS];
        const uint8_t *bytes[STREAMS];
        vf32 sums[STREAMS];
#pragma GCC unroll 4
        for (int s = 0; s < STREAMS; s++) {
            rows[s] = cpu_min(first + s * share, end - 1);
            bytes[s] = q.bytes + rows[s] * q.row_bytes;
            sums[s] = (vf32){0};
        }
        for (int64_t i = 0, at = 0, block = 0, block_end = q.block; i < k; i += GROUP) {
#pragma GCC unroll 4
            for (int s = 0; s < STREAMS; s++) {
                vf32 values[GROUP_VECTORS];
                decode_group(scheme, values, bytes[s] + at);
                __builtin_prefetch(bytes[s] + at + 512);
                vf32 sum = values[0] * vf32_load(x + i);
                for (int64_t v = 1; v < GROUP_VECTORS; v++) {
                    sum = vf32_fma(values[v], vf32_load(x + i + v * VF32_LANES), sum);
                }
                const float scale = scale_at(scheme, q.scales, rows[s] * q.row_scales + block);
                sums[s] = vf32_fma(sum, vf32_splat(scale), sums[s]);
            }
            at += GROUP / 8 * scheme_bits(scheme);
            if (i + GROUP == block_end) {
                block++;
                block_end += q.block;
            }
        }
#pragma GCC unroll 4
        for (int s = 0; s < STREAMS; s++) {
            job->y[rows[s]] = vf32_sum_lanes(sums[s]);
        }
    }
}

/* For matmul: y[begin, end), whole groups, is the sum of the rows times their elements of x. */
CPU_INLINE void sum_range(tn_scheme scheme, const few_rows_job *job, const float *x, int64_t begin,
                          int64_t end)
{
    const quantized q = *job->weight;
    const int64_t k = job->k, first_block = begin / q.block;
    float *y = job->y;
    memset(y + begin, 0, (size_t)(end - begin) * sizeof *y);
    for (int64_t first = 0; first < k; first += STREAMS) {
        for (int64_t j = begin, block = first_block; j < end; j += GROUP) {
            block += j == (block + 1) * q.block;
            vf32 sums[GROUP_VECTORS] = {{0}}, values[GROUP_VECTORS];
            for (int64_t row = first; row < cpu_min(first + STREAMS, k); row++) {
                const uint8_t *group = q.bytes + row * q.row_bytes + (j >> 3) * scheme_bits(scheme);
                const float factor =
                    x[row] * scale_at(scheme, q.scales, row * q.row_scales + block);
                __builtin_prefetch(group + STREAMS * q.row_bytes);
                decode_group(scheme, values, group);
                for (int64_t v = 0; v < GROUP_VECTORS; v++) {
                    sums[v] = vf32_fma(values[v], vf32_splat(factor), sums[v]);
                }
            }
            for (int64_t v = 0; v < GROUP_VECTORS; v++) {
                float *to = y + j + v * VF32_LANES;
                vf32_store(to, vf32_load(to) + sums[v]);
            }
        }
    }
}

#define INSTANCE(id, name, number, bits, values, scales)                                           \
    static void multiply_##name(const few_rows_job *job, const float *x, int64_t begin,            \
                                int64_t end)                                                       \
    {                                                                                              \
        job->is_linear ? dot_range(TN_SCHEME_##id, job, x, begin, end)                             \
                       : sum_range(TN_SCHEME_##id, job, x, begin, end);                            \
    }
TN_SCHEME_TABLE(INSTANCE)

static void finish(few_rows_job *job, int64_t row, int64_t begin, int64_t count)
{
    const tn_operand *out = job->out;
    const float unit = unit_of(job->weight->scheme);
    float *y = job->y + begin;
    int32_t not_finite = 0;
    for (int64_t i = 0; i < count; i++) {
        y[i] *= unit;
        not_finite |= !(fabsf(y[i]) < INFINITY);
    }
    if (not_finite) {
        job->not_finite = true;
    }
    if (job->bias) {
        span_add(y, job->bias + begin * 4, TN_F32, count);
    }
    const int64_t offset = (row * out->dims[1] + begin) * cpu_dtype_size(out->dtype);
    char *written = (char *)tn_operand_data(out) + offset;
    span_narrow(written, out->dtype, y, count);
    cpu_block_done(job->call, written, 1, count, count);
}

static void multiply_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
#define ENTRY(id, name, number, bits, values, scales) [number] = multiply_##name,
    static void (*const methods[])(const few_rows_job *, const float *, int64_t,
                                   int64_t) = {TN_SCHEME_TABLE(ENTRY)};
    few_rows_job *job = context;
    const int64_t rows = job->out->dims[0];
    /* Either y, or the part of the weight that several rows of x need, stays in the cache. */
    const int64_t step = job->is_linear && rows > 1 ? STREAMS * (1 + 32768 / job->k) : 4096;
    for (; begin < end; begin += step) {
        const int64_t count = cpu_min(step, end - begin);
        for (int64_t row = 0; row < rows; row++) {
            methods[job->weight->scheme](job, job->x + row * job->k, begin, begin + count);
            finish(job, row, begin, count);
        }
    }
}

tn_status multiply_few_rows(const tn_call *call, const quantized *weight, const char *bias)
{
    const tn_operand *x = call->inputs[0], *out = call->outputs[0];
    const int64_t n = out->dims[1];
    few_rows_job job = {weight,     out,          call->op == TN_OP_LINEAR,
                        x->dims[1], .bias = bias, .call = call};
    if (x->dtype == TN_F64 || x->dims[0] > MAX_ROWS || (job.is_linear ? job.k : n) % GROUP ||
        weight->block % GROUP) {
        return TN_DECLINED;
    }
    tn_status status = operand_as_sums(call, x, (void **)&job.x);
    if (status == TN_OK) {
        status = cpu_scratch(call, (size_t)n * sizeof(float), (void **)&job.y);
    }
    if (status == TN_OK) {
        /* Long ranges keep each stream running on through memory. */
        const int64_t pieces =
            (job.is_linear ? 4 : 1) * (int64_t)cpu_pool_threads(cpu_pool_of(call));
        const int64_t grain = cpu_max(n / pieces / GROUP, 1 + 1024 / job.k) * GROUP;
        cpu_parallel_for(cpu_pool_of(call), n, grain, multiply_range, &job);
    }
    return status == TN_OK && job.not_finite ? TN_DECLINED : status;
}

#else

tn_status multiply_few_rows(const tn_call *call CPU_UNUSED, const quantized *weight CPU_UNUSED,
                            const char *bias CPU_UNUSED)
{
    return TN_DECLINED;
}

#endif
