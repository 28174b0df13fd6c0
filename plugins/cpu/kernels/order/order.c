/* sort, argsort and topk. Each orders *lines*, the elements along the axis. Lines that are not
 * dense are transposed into scratch memory a few at a time, and their results are moved back. A
 * long line of which topk wants only a few is read where it lies. */
#include <stdatomic.h>
#include <string.h>

#include "kernels/copy/copy.h"
#include "kernels/scratch.h"
#include "quicksort.h"
#include "rank.h"

#define BUNDLE_BYTES ((int64_t)1 << 20)

typedef struct order_job {
    ordering by;
    int64_t size, length, k, inner;
    int64_t bundle, bundles; /* lines that are transposed together, and how many such per matrix */
    int64_t stride;          /* in a line as it is ordered: above 1 if lines are not transposed */
    const char *x;
    char *values, *indices; /* each may be NULL */
    cpu_pool *line_pool;    /* set if the threads share each line */
    char *scratch;
    int64_t line_scratch_bytes, worker_bytes;
} order_job;

typedef struct coding {
    const order_job *job;
    const char *line;
    char *keys, *values;
    atomic_bool lost;
} coding;

static void encode_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    coding *c = context;
    const int64_t key_bytes = key_size(keys_are_wide(c->job->by.dtype));
    if (keys_encode(c->keys + begin * key_bytes, c->line + begin * c->job->size, end - begin,
                    c->job->by)) {
        c->lost = true;
    }
}

static void decode_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const coding *c = context;
    const int64_t key_bytes = key_size(keys_are_wide(c->job->by.dtype));
    keys_decode(c->values + begin * c->job->size, c->keys + begin * key_bytes, end - begin,
                c->job->by);
}

static void over_line(const order_job *job, cpu_task task, coding *c)
{
    if (job->line_pool) {
        cpu_parallel_for(job->line_pool, job->length, PARALLEL_SORT_KEYS / 2, task, c);
    } else {
        task(c, 0, job->length, 0);
    }
}

static void sort_line(const order_job *job, const char *line, char *values, char *scratch)
{
    const bool wide = keys_are_wide(job->by.dtype);
    /* A result with room for the keys is free until they are decoded into it. */
    char *temporary = job->size >= 4 ? values : scratch + job->length * key_size(wide);
    coding c = {job, line, scratch, values, false};
    over_line(job, encode_range, &c);
    keys_sort(job->line_pool, c.keys, temporary, job->length, wide);
    over_line(job, decode_range, &c);
    if (c.lost) {
        keys_restore(values, line, job->length, job->by.dtype);
    }
}

/* Orders line number `index` of dense arrays. */
static void order_line(const order_job *job, const char *x, char *values, char *indices,
                       int64_t index, char *scratch)
{
    const char *line = x + index * job->length * job->size;
    if (!job->indices) {
        sort_line(job, line, values + index * job->k * job->size, scratch);
        return;
    }
    int64_t *best = (int64_t *)indices + index * job->k;
    rank_best(job->line_pool, best, job->k, line, job->stride, job->length, job->by, scratch);
    for (int64_t i = 0; job->values && i < job->k; i++) {
        memcpy(values + (index * job->k + i) * job->size, line + best[i] * job->stride * job->size,
               (size_t)job->size);
    }
}

static void order_bundle(const order_job *job, int64_t index, char *scratch)
{
    const int64_t outer = index / job->bundles, first = index % job->bundles * job->bundle;
    const int64_t lines = cpu_min(job->bundle, job->inner - first), size = job->size;
    const int64_t out = outer * job->k * job->inner + first;
    char *indices = scratch + job->line_scratch_bytes;
    char *values = indices + (job->indices ? lines * job->k * 8 : 0);
    const char *x = job->x + (outer * job->length * job->inner + first) * size;
    if (job->stride == 1) {
        char *dense = values + (job->values ? lines * job->k * size : 0);
        cpu_copy_matrix(dense, job->length, x, 1, job->inner, lines, job->length, size);
        x = dense;
    }
    for (int64_t line = 0; line < lines; line++) {
        order_line(job, x, values, indices, line, scratch);
    }
    if (job->values) {
        cpu_copy_matrix(job->values + out * size, job->inner, values, 1, job->k, job->k, lines,
                        size);
    }
    if (job->indices) {
        cpu_copy_matrix(job->indices + out * 8, job->inner, indices, 1, job->k, job->k, lines, 8);
    }
}

static void order_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const order_job *job = context;
    char *scratch = job->scratch + worker * job->worker_bytes;
    for (int64_t index = begin; index < end; index++) {
        if (job->inner == 1) {
            order_line(job, job->x, job->values, job->indices, index, scratch);
        } else {
            order_bundle(job, index, scratch);
        }
    }
}

static order_job describe(const tn_call *call)
{
    const tn_operand *x = call->inputs[0];
    const bool is_topk = call->op == TN_OP_TOPK;
    order_job job = {.by = {x->dtype, is_topk ? call->attrs->largest : call->attrs->descending},
                     .size = cpu_dtype_size(x->dtype),
                     .length = x->dims[1],
                     .k = call->outputs[0]->dims[1],
                     .inner = x->dims[2],
                     .x = tn_operand_data(x)};
    job.values = call->op == TN_OP_ARGSORT ? NULL : tn_operand_data(call->outputs[0]);
    job.indices = call->op == TN_OP_SORT ? NULL : tn_operand_data(call->outputs[is_topk]);
    job.bundle = cpu_min(cpu_min(job.inner, 16), 1 + BUNDLE_BYTES / (job.length * job.size));
    job.bundles = cpu_ceil_div(job.inner, job.bundle);
    job.line_scratch_bytes = job.indices ? rank_scratch_bytes(job.length, job.k)
                                         : cpu_round_up(job.length * (job.size == 4 ? 4 : 8), 64);
    job.stride = job.bundle == 1 && rank_sifts(job.length, job.k) ? job.inner : 1;
    const int64_t line_bytes = (job.stride == 1 ? job.length * job.size : 0) +
                               (job.values ? job.k * job.size : 0) + (job.indices ? job.k * 8 : 0);
    job.worker_bytes =
        job.line_scratch_bytes + (job.inner > 1 ? cpu_round_up(job.bundle * line_bytes, 64) : 0);
    return job;
}

static tn_status order(const tn_call *call)
{
    order_job job = describe(call);
    cpu_pool *pool = cpu_pool_of(call);
    const int64_t count = call->inputs[0]->dims[0] * job.bundles;
    int64_t grain = 1 + 2000 / (job.bundle * (job.length + 8));
    if (job.k >= PARALLEL_SORT_KEYS && count < cpu_pool_threads(pool)) {
        job.line_pool = pool;
        grain = count;
    }
    const tn_status status = scratch_per_worker(call, count, grain, job.worker_bytes, &job.scratch);
    if (status == TN_OK && job.line_pool) {
        order_range(&job, 0, count, 0);
    } else if (status == TN_OK) {
        cpu_parallel_for(pool, count, grain, order_range, &job);
    }
    return status;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_SORT, .dtypes = TN_DTYPES_ORDERED, .function = order},
    {.op = TN_OP_ARGSORT, .dtypes = TN_DTYPES_ORDERED, .function = order},
    {.op = TN_OP_TOPK, .dtypes = TN_DTYPES_ORDERED, .function = order},
};
CPU_KERNEL_GROUP(order, kernels)
