/* Spreads one-row products over the pool. They are bound by memory, so each thread gets a part of
 * b that lies together: some columns if those are dense, else a slab of rows. The slabs' sums are
 * added in order at the end. */
#include <string.h>

#include "gemv.h"
#include "packed.h"

/* Elements of x and of y that stay in the first-level cache together. */
#define CHUNK ((int64_t)4096)
#define CHUNK_BYTES(count) (cpu_round_up(cpu_min(count, CHUNK), 32) * 8 + 64)

/* The elements of b that are worth a hand-off. */
#define MIN_WORK ((int64_t)1 << 15)

typedef struct one_row_job {
    const tn_call *call;
    const product_batch *batch;
    int64_t slabs, slab_rows, across, columns;
    char *scratch, *slab_sums;
    int64_t worker_bytes;
} one_row_job;

static void finish(const one_row_job *job, int64_t member, int64_t column, int64_t columns, char *y)
{
    const product_batch *batch = job->batch;
    const product *p = &batch->p;
    if (batch->bias) {
        span_add(y, batch->bias + column * sum_size(p->dtype), sum_dtype(p->dtype), columns);
    }
    char *c = (char *)p->c + (member * p->n + column) * cpu_dtype_size(p->dtype);
    span_narrow(c, p->dtype, y, columns);
    cpu_block_done(job->call, c, 1, columns, columns);
}

/* y += x b, for the part of b from (k, column) on. */
static void add_part(const product *p, const char *packed, char *y, const char *x, int64_t k,
                     int64_t depth, int64_t column, int64_t columns)
{
    if (packed) {
        const int64_t row_bytes = packed_row_bytes(p->dtype);
        packed_gemv_add(y, x, packed_from(packed, p, column) + k * row_bytes, p->k * row_bytes,
                        p->b, p->dtype, depth, columns);
    } else {
        gemv_add(y, x, matrix_from(p->b, p->dtype, k, column), p->dtype, depth, columns);
    }
}

static void multiply_pieces(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const one_row_job *job = context;
    char *x = job->scratch + worker * job->worker_bytes, *y = x + CHUNK_BYTES(job->batch->p.k);
    for (int64_t index = begin; index < end; index++) {
        const int64_t slab = index / job->across, member = slab / job->slabs;
        const product p = batch_member(job->batch, member);
        const int64_t size = sum_size(p.dtype), column = index % job->across * job->columns;
        const int64_t columns = cpu_min(job->columns, p.n - column);
        const int64_t first = slab % job->slabs * job->slab_rows;
        const int64_t last = cpu_min(first + job->slab_rows, p.k);
        memset(y, 0, (size_t)cpu_round_up(columns * size, cpu_max(64, PANEL_BYTES)));
        for (int64_t k = first; k < last; k += CHUNK) {
            const int64_t depth = cpu_min(CHUNK, last - k);
            span_widen(x, matrix_from(p.a, p.dtype, 0, k).data, p.dtype, p.a.column_stride, depth);
            add_part(&p, job->batch->packed, y, x, k, depth, column, columns);
        }
        if (job->slabs == 1) {
            finish(job, member, column, columns, y);
        } else {
            memcpy(job->slab_sums + (slab * p.n + column) * size, y, (size_t)(columns * size));
        }
    }
}

static void add_slabs(const one_row_job *job)
{
    const product *p = &job->batch->p;
    const int64_t bytes = p->n * sum_size(p->dtype);
    for (int64_t member = 0; member < job->batch->count; member++) {
        char *y = job->slab_sums + member * job->slabs * bytes;
        for (int64_t slab = 1; slab < job->slabs; slab++) {
            span_add(y, y + slab * bytes, sum_dtype(p->dtype), p->n);
        }
        finish(job, member, 0, p->n, y);
    }
}

static void cut(one_row_job *job, int64_t threads)
{
    const product *p = &job->batch->p;
    const int64_t wanted = threads == 1 ? 1 : cpu_ceil_div(2 * threads, job->batch->count);
    const int64_t parts = cpu_max(1, cpu_min(wanted, p->n * p->k / MIN_WORK));
    int64_t across = cpu_ceil_div(p->n, CHUNK);
    if (p->b.row_stride == 1) {
        across = cpu_max(across, cpu_min(parts, cpu_ceil_div(p->n, 16)));
    }
    const int64_t slabs = cpu_max(1, cpu_min(cpu_ceil_div(parts, across), p->k / 32));
    across = cpu_round_up(across, cpu_ceil_div(parts, slabs));
    const int64_t unit = cpu_max(16, panel_columns(p->dtype));
    job->columns = cpu_min(p->n, cpu_round_up(cpu_ceil_div(p->n, across), unit));
    job->across = cpu_ceil_div(p->n, job->columns);
    job->slab_rows = cpu_round_up(cpu_ceil_div(p->k, slabs), 16);
    job->slabs = cpu_ceil_div(p->k, job->slab_rows);
}

tn_status multiply_one_row(const tn_call *call, const product_batch *batch)
{
    const product *p = &batch->p;
    cpu_pool *pool = cpu_pool_of(call);
    one_row_job job = {
        .call = call, .batch = batch, .worker_bytes = CHUNK_BYTES(p->k) + CHUNK_BYTES(p->n)};
    cut(&job, cpu_pool_threads(pool));
    const int64_t count = batch->count * job.slabs * job.across;
    const int64_t grain = cpu_max(1, MIN_WORK / job.columns / job.slab_rows);
    const int64_t workers_bytes = cpu_pool_width(pool, count, grain) * job.worker_bytes;
    const int64_t sums = job.slabs > 1 ? batch->count * job.slabs * p->n : 0;
    const tn_status status = cpu_scratch(call, (size_t)(workers_bytes + sums * sum_size(p->dtype)),
                                         (void **)&job.scratch);
    if (status != TN_OK) {
        return status;
    }
    job.slab_sums = job.scratch + workers_bytes;
    cpu_parallel_for(pool, count, grain, multiply_pieces, &job);
    if (job.slabs > 1) {
        add_slabs(&job);
    }
    return TN_OK;
}
