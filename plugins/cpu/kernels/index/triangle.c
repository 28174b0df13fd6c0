/* tril and triu. */
#include <string.h>

#include "kernels/copy/copy.h"

/* Dense matrices of up to this size are taken several at a time, through a mask. */
enum { MASK_BYTES = 4096 };

typedef struct triangle_job {
    const tn_operand *x;
    char *out;
    int64_t rows, columns, size;
    int64_t first_edge; /* the first row's, before it is cut to the columns */
    bool lower;
    const uint8_t *mask;
    int64_t mask_bytes;
} triangle_job;

/* The column from which a row of tril is zeros, and a row of triu is kept. */
static int64_t edge_of(const triangle_job *job, int64_t row)
{
    return cpu_max(0, cpu_min(row + job->first_edge, job->columns));
}

/* Rows with the same edge, above or below the diagonal, go together. */
static void keep_rows(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const triangle_job *job = context;
    const tn_operand *x = job->x;
    const int64_t columns = job->columns, size = job->size;
    for (int64_t count; begin < end; begin += count) {
        const int64_t row = begin % job->rows, edge = edge_of(job, row);
        const int64_t alike = edge == columns ? job->rows : cpu_max(1 - job->first_edge - row, 1);
        count = cpu_min(cpu_min(alike, job->rows - row), end - begin);
        const int64_t first = job->lower ? 0 : edge, kept = job->lower ? edge : columns - edge;
        const int64_t offset =
            begin / job->rows * x->strides[0] + row * x->strides[1] + first * x->strides[2];
        char *to = job->out + begin * columns * size;
        if (kept > 0) {
            cpu_copy_matrix(to + first * size, columns, (char *)tn_operand_data(x) + offset * size,
                            x->strides[1], x->strides[2], count, kept, size);
        }
        memset(to + (job->lower ? edge : 0) * size, 0, (size_t)(count * (columns - kept) * size));
    }
}

/* [begin, end) counts bytes, from the start of a mask on. */
static void keep_masked(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const triangle_job *job = context;
    const uint8_t *restrict mask = job->mask;
    for (; begin < end; begin += job->mask_bytes) {
        const uint8_t *restrict from = (const uint8_t *)tn_operand_data(job->x) + begin;
        uint8_t *restrict to = (uint8_t *)job->out + begin;
        for (int64_t i = 0, count = cpu_min(job->mask_bytes, end - begin); i < count; i++) {
            to[i] = from[i] & mask[i];
        }
    }
}

static CPU_NOINLINE void keep_by_mask(cpu_pool *pool, triangle_job job)
{
    uint8_t mask[MASK_BYTES];
    const int64_t row_bytes = job.columns * job.size, bytes = job.rows * row_bytes;
    for (int64_t row = 0; row < job.rows; row++) {
        const int64_t before = edge_of(&job, row) * job.size;
        memset(mask + row * row_bytes, job.lower ? 0xff : 0, (size_t)before);
        memset(mask + row * row_bytes + before, job.lower ? 0 : 0xff, (size_t)(row_bytes - before));
    }
    job.mask = mask;
    job.mask_bytes = cpu_min(MASK_BYTES / bytes, job.x->dims[0]) * bytes;
    for (int64_t made = bytes; made < job.mask_bytes; made *= 2) {
        memcpy(mask + made, mask, (size_t)cpu_min(made, job.mask_bytes - made));
    }
    cpu_parallel_for(pool, job.x->count * job.size, 16 * job.mask_bytes, keep_masked, &job);
}

static tn_status triangle(const tn_call *call)
{
    const tn_operand *x = call->inputs[0];
    triangle_job job = {.x = x,
                        .out = tn_operand_data(call->outputs[0]),
                        .rows = x->dims[1],
                        .columns = x->dims[2],
                        .size = cpu_dtype_size(x->dtype),
                        .lower = call->op == TN_OP_TRIL};
    job.first_edge =
        cpu_max(-job.rows - 1, cpu_min(call->attrs->diagonal, job.columns)) + job.lower;
    if (x->dims[0] > 2 && job.rows * job.columns * job.size <= MASK_BYTES && cpu_is_dense(x)) {
        keep_by_mask(cpu_pool_of(call), job);
    } else {
        cpu_parallel_for(cpu_pool_of(call), x->dims[0] * job.rows, 1 + 16384 / (job.columns + 32),
                         keep_rows, &job);
    }
    return TN_OK;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_TRIL,
     .dtypes = TN_DTYPES_UNPACKED,
     .flags = TN_KERNEL_STRIDED,
     .function = triangle},
    {.op = TN_OP_TRIU,
     .dtypes = TN_DTYPES_UNPACKED,
     .flags = TN_KERNEL_STRIDED,
     .function = triangle},
};
CPU_KERNEL_GROUP(triangle, kernels)
