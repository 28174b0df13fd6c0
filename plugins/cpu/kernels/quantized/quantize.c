/* quantize, by the rules in <tenon/scheme.h>. A task is a *segment* of a row: whole blocks that
 * fill whole bytes. */
#include <math.h>
#include <stdatomic.h>

#include "kernels/cast/convert.h"
#include "quantized.h"

#define SEGMENT ((int64_t)2048)
#define INFINITY_BITS 0x7f800000

typedef struct quantize_job {
    const tn_operand *x;
    quantized q;
    int64_t segment, segments; /* the latter per row */
    _Atomic int32_t largest;   /* of the whole tensor, if it has one scale */
    char *scratch;
    int64_t worker_bytes;
} quantize_job;

typedef union word {
    int32_t bits;
    float value;
} word;

/* The bits of the largest magnitude. A NaN's are above infinity's. */
static int32_t largest_of(const float *x, int64_t count)
{
    int32_t largest = 0;
    for (int64_t i = 0; i < count; i++) {
        const int32_t magnitude = ((const int32_t *)x)[i] & INT32_MAX;
        largest = magnitude > largest ? magnitude : largest;
    }
    return largest;
}

/* Stores the scale for this largest magnitude at `index` unless that is negative, and divides x by
 * it. What remains for the caller is a saturating cast. */
static void scale_block(const quantized *q, int64_t index, int32_t largest, float *x, int64_t count)
{
    const bool finite = largest < INFINITY_BITS;
    if (scheme_is_mx(q->scheme)) {
        const int32_t code =
            (int32_t)cpu_max(0, (largest >> 23) - (q->scheme == TN_SCHEME_MXFP8 ? 8 : 2));
        const float inverse = (word){.bits = (254 - code) << 23}.value;
        for (int64_t i = 0; i < count; i++) {
            x[i] = finite ? x[i] * inverse : 0;
        }
        if (index >= 0) {
            ((uint8_t *)q->scales)[index] = finite ? (uint8_t)code : 255;
        }
        return;
    }
    const float limit = q->scheme == TN_SCHEME_Q8 ? 127 : 7;
    const float scale = finite ? (word){.bits = largest}.value / limit : NAN;
    const float rounder = 0x1.8p23F; /* has no bits below 1 */
    for (int64_t i = 0; i < count; i++) {
        const float value = scale > 0 ? x[i] / scale : 0;
        x[i] = (value > limit ? limit : value < -limit ? -limit : value) + rounder - rounder;
    }
    if (index >= 0) {
        ((float *)q->scales)[index] = scale;
    }
}

/* `codes` has zeros up to the end of the last group. */
static void pack_codes(uint8_t *restrict to, const uint8_t *restrict codes, int64_t bits,
                       int64_t bytes)
{
    for (int64_t i = 0; bits == 4 && i < bytes; i++) {
        to[i] = (uint8_t)((codes[2 * i] & 15) | codes[2 * i + 1] << 4);
    }
    for (int64_t i = 0; bits == 6 && i < bytes; i += 3, codes += 4) {
        const uint32_t four = codes[0] | codes[1] << 6 | codes[2] << 12 | codes[3] << 18;
        memcpy(to + i, &four, 3);
    }
    if (bits == 8) {
        memcpy(to, codes, (size_t)bytes);
    }
}

static void read_f32(float *to, const tn_operand *x, int64_t first, int64_t count)
{
    cpu_to_f32(to, (char *)tn_operand_data(x) + first * cpu_dtype_size(x->dtype), x->dtype, 1,
               count);
}

static void quantize_segments(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const quantize_job *job = context;
    const quantized *q = &job->q;
    const int64_t length = job->x->dims[1], bits = scheme_bits(q->scheme);
    float *x = (float *)(job->scratch + worker * job->worker_bytes);
    uint8_t *codes = (uint8_t *)(x + job->segment);
    for (int64_t index = begin; index < end; index++) {
        const int64_t row = index / job->segments, first = index % job->segments * job->segment;
        const int64_t count = cpu_min(job->segment, length - first);
        read_f32(x, job->x, row * length + first, count);
        if (q->block == 0) {
            scale_block(q, index == 0 ? 0 : -1, job->largest, x, count);
        } else {
            int64_t scale = row * q->row_scales + first / q->block;
            for (int64_t at = 0; at < count; at += q->block) {
                const int64_t some = cpu_min(q->block, count - at);
                scale_block(q, scale++, largest_of(x + at, some), x + at, some);
            }
        }
        cpu_from_f32(codes, scheme_code_dtype(q->scheme), x, count);
        memset(codes + count, 0, 4);
        pack_codes(q->bytes + row * q->row_bytes + first * bits / 8, codes, bits,
                   tn_scheme_row_bytes((int32_t)bits, count));
    }
}

static void find_largest(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    quantize_job *job = context;
    float x[SEGMENT];
    for (; begin < end; begin += SEGMENT) {
        const int64_t count = cpu_min(SEGMENT, end - begin);
        read_f32(x, job->x, begin, count);
        const int32_t largest = largest_of(x, count);
        int32_t known = job->largest;
        while (largest > known && !atomic_compare_exchange_weak(&job->largest, &known, largest)) {
        }
    }
}

static tn_status quantize(const tn_call *call)
{
    const tn_operand *x = call->inputs[0];
    quantize_job job = {.x = x, .q = quantized_of(call, call->outputs)};
    job.segment = cpu_min(x->dims[1], cpu_round_up(SEGMENT, 4 * cpu_max(1, job.q.block)));
    job.segments = cpu_ceil_div(x->dims[1], job.segment);
    job.worker_bytes = cpu_round_up(5 * job.segment + 4, 64);
    if (job.q.block == 0) {
        cpu_parallel_for(cpu_pool_of(call), x->count, 8 * SEGMENT, find_largest, &job);
    }
    return parallel_for_with_scratch(call, x->dims[0] * job.segments, 1 + SEGMENT / job.segment,
                                     quantize_segments, &job, job.worker_bytes, &job.scratch);
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_QUANTIZE, .dtypes = TN_DTYPES_FLOAT, .function = quantize},
};
CPU_KERNEL_GROUP(quantize, kernels)
