/* quantize. A task is a *segment* of a row: whole blocks that fill whole bytes of every plane. */
#include <stdatomic.h>

#include "encode.h"
#include "kernels/cast/convert.h"

#define SEGMENT ((int64_t)2048)
_Static_assert(SEGMENT % TN_NESTED_GROUP == 0, "a segment has whole records");

typedef struct quantize_job {
    const tn_operand *x;
    quantized q;
    int64_t segment, segments; /* the latter per row */
    _Atomic int32_t low, high; /* the range of the whole tensor, if it has one scale */
    char *scratch;
    int64_t worker_bytes;
} quantize_job;

/* Packs the `width` bits from `place` on of each code. Zeros follow the codes up to a whole byte.
 */
CPU_INLINE void pack_plane(int width, uint8_t *restrict to, const uint8_t *restrict codes,
                           int64_t count, int place)
{
    for (int64_t i = 0; i < tn_scheme_row_bytes(width, count); i++) {
        uint32_t byte = 0;
        for (int k = 0; k < 8 / width; k++) {
            byte |= (codes[i * (8 / width) + k] >> place & ((1U << width) - 1)) << k * width;
        }
        to[i] = (uint8_t)byte;
    }
}

static void pack_values(const quantized *q, uint8_t *row, int64_t first, const uint8_t *codes,
                        int64_t count)
{
    const int bits = (int)q->bits;
    if (q->scheme == TN_SCHEME_MXFP6) {
        for (int64_t i = 0; i < count; i += 4, codes += 4) {
            const uint32_t four = codes[0] | codes[1] << 6 | codes[2] << 12 | codes[3] << 18;
            memcpy(row + (first + i) / 4 * 3, &four, 3);
        }
        return;
    }
    if (bits == 8) {
        memcpy(row + first, codes, (size_t)count);
    }
    if (bits & 4) {
        pack_plane(4, row + first / 2, codes, count, 0);
    }
    if (bits & 2) {
        pack_plane(2, row + plane_start(q, 2) + first / 4, codes, count, bits & 4);
    }
    if (bits & 1) {
        pack_plane(1, row + plane_start(q, 1) + first / 8, codes, count, bits & 6);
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
    float *x = (float *)(job->scratch + worker * job->worker_bytes);
    uint8_t *codes = (uint8_t *)(x + job->segment);
    for (int64_t index = begin; index < end; index++) {
        const int64_t row = index / job->segments, first = index % job->segments * job->segment;
        const int64_t count = cpu_min(job->segment, q->length - first);
        read_f32(x, job->x, row * q->length + first, count);
        encode_segment(codes, x, q, row, first, count, (key_range){job->low, job->high});
        memset(codes + count, 0, 8);
        pack_values(q, q->bytes + row * q->row_bytes, first, codes, count);
    }
}

static void find_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    quantize_job *job = context;
    float x[SEGMENT];
    for (; begin < end; begin += SEGMENT) {
        const int64_t count = cpu_min(SEGMENT, end - begin);
        read_f32(x, job->x, begin, count);
        const key_range own = range_of(x, count);
        key_range known = {job->low, job->high};
        while (own.low < known.low &&
               !atomic_compare_exchange_weak(&job->low, &known.low, own.low)) {
        }
        while (own.high > known.high &&
               !atomic_compare_exchange_weak(&job->high, &known.high, own.high)) {
        }
    }
}

static tn_status quantize(const tn_call *call)
{
    const tn_operand *x = call->inputs[0];
    quantize_job job = {.x = x,
                        .q = quantized_of(call, call->outputs, x->dims[1]),
                        .low = INT32_MAX,
                        .high = INT32_MIN};
    job.segment = cpu_min(x->dims[1], cpu_round_up(SEGMENT, 8 * cpu_max(1, job.q.block)));
    job.segments = cpu_ceil_div(x->dims[1], job.segment);
    job.worker_bytes = cpu_round_up(5 * job.segment + 8, 64);
    if (job.q.block == 0) {
        cpu_parallel_for(cpu_pool_of(call), x->count, 8 * SEGMENT, find_range, &job);
    }
    return parallel_for_with_scratch(call, x->dims[0] * job.segments, 1 + SEGMENT / job.segment,
                                     quantize_segments, &job, job.worker_bytes, &job.scratch);
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_QUANTIZE, .dtypes = TN_DTYPES_FLOAT, .function = quantize, .abi_minor = 1},
};
CPU_KERNEL_GROUP(quantize, kernels)
