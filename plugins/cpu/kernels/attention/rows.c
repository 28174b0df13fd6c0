/* Attention for very few queries, as in decoding, with a row of scores for each.
 *
 * A task has the heads that share a group and a position, so that they read its keys and values
 * once. Where there are few groups it has only a stretch of the keys, and the stretches are merged
 * afterwards. The cut does not depend on the threads. */
#include "kernels/product/gemv.h"
#include "scores.h"
#include "shared_keys.h"

/* Keys whose values are summed before they join the rest, which keeps a long sum accurate. */
#define CHUNK ((int64_t)1024)

enum { WANTED_TASKS = 64, LEAST_STRETCH = 96 };

typedef struct rows_job {
    const attention *attention;
    int64_t heads, bundles;     /* of a group, and the bundles that they form at one position */
    int64_t stretch, stretches; /* its keys, and how many there are */
    int64_t q_bytes, row_bytes, value_bytes, worker_bytes;
    char *scratch;
    char *partials; /* for each query and each stretch */
} rows_job;

/* What a query has made of some keys. Its weighted values come after it. */
typedef struct partial {
    vf32 most, total; /* of the scores and of the weights, in every lane */
} partial;

static int64_t partial_bytes(const rows_job *job)
{
    return (int64_t)sizeof(partial) + job->value_bytes;
}

/* Turns `count` scores into weights. */
CPU_INLINE partial weigh(tn_dtype sum, const attention *job, char *scores, const char *mask,
                         int64_t count)
{
    const int64_t size = sum_size(sum), bytes = count * size;
    const vf32 hidden = sums_splat(sum, -INFINITY), scale = sums_splat(sum, job->scale);
    vf32 most = hidden, total = {0};
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        vf32 some = sums_mul(sum, sums_load(sum, scores + at), scale);
        some = job->mask ? scores_masked(sum, job, some, sums_load(sum, mask + at)) : some;
        const int32_t words = (int32_t)cpu_min(bytes - at, VECTOR_BYTES) / 4;
        some = vf32_select(vi32_iota() < words, some, hidden);
        vf32_store((float *)(scores + at), some);
        most = sums_max(sum, some, most);
    }
    most = sum == TN_F32 ? vf32_fold(most, 1, vf32_max) : vf32_fold(most, 2, max_as_f64);
    const vf32 shift = scores_shift(sum, most);
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        const vf32 weights = scores_weights(sum, sums_load(sum, scores + at), shift);
        vf32_store((float *)(scores + at), weights);
        total = sums_add(sum, total, weights);
    }
    return (partial){most, sums_splat(sum, sums_total(sum, total))};
}

/* Merges a query's partials, which follow each other, into the first, and stores the result. */
CPU_INLINE void finish(tn_dtype sum, const rows_job *rows, partial *first, char *out)
{
    const attention *job = rows->attention;
    const int64_t vectors = cpu_ceil_div(job->value_size * sum_size(sum), VECTOR_BYTES);
    vf32 *values = (vf32 *)(first + 1);
    for (int64_t n = 1; n < rows->stretches; n++) {
        const partial *next = (const partial *)((char *)first + n * partial_bytes(rows));
        const vf32 most = sums_max(sum, first->most, next->most), shift = scores_shift(sum, most);
        const vf32 own = scores_weights(sum, first->most, shift);
        const vf32 other = scores_weights(sum, next->most, shift);
        for (int64_t i = 0; i < vectors; i++) {
            values[i] =
                sums_fma(sum, values[i], own, sums_mul(sum, ((const vf32 *)(next + 1))[i], other));
        }
        *first =
            (partial){most, sums_fma(sum, first->total, own, sums_mul(sum, next->total, other))};
    }
    for (int64_t i = 0; i < vectors; i++) {
        values[i] = scores_average(sum, values[i], first->total);
    }
    span_narrow(out, job->dtype, values, job->value_size);
}

static void score_keys(const rows_job *rows, shared_rows s, matrix k)
{
    const attention *job = rows->attention;
    if (shared_rows_take(job->k)) {
        shared_scores(&s, k, job->k->dtype);
        return;
    }
    for (int64_t i = 0; i < s.queries; i++) {
        memset(s.scores + i * s.scores_apart, 0, (size_t)rows->row_bytes);
        gemv_add(s.scores + i * s.scores_apart, s.vectors + i * s.vectors_apart,
                 matrix_transposed(k), job->k->dtype, s.size, s.keys);
    }
}

/* `more` is room for one row of values. */
static void sum_values(const rows_job *rows, shared_rows s, matrix v, char *more)
{
    const attention *job = rows->attention;
    const tn_dtype dtype = job->v->dtype;
    if (shared_rows_take(job->v)) {
        shared_values(&s, v, dtype);
        return;
    }
    for (int64_t i = 0; i < s.queries; i++) {
        for (int64_t key = 0; key < s.keys; key += CHUNK) {
            memset(more, 0, (size_t)rows->value_bytes);
            gemv_add(more, s.scores + i * s.scores_apart + key * sum_size(dtype),
                     matrix_from(v, dtype, key, 0), dtype, cpu_min(CHUNK, s.keys - key), s.size);
            span_add(s.vectors + i * s.vectors_apart, more, sum_dtype(dtype), s.size);
        }
    }
}

CPU_INLINE void attend(tn_dtype sum, const rows_job *rows, int64_t task, char *q)
{
    const attention *job = rows->attention;
    const int64_t positions = job->queries / rows->heads, bundle = task / rows->stretches;
    const int64_t group = bundle / rows->bundles / positions,
                  head = bundle % rows->bundles * SHARED_QUERIES;
    const int64_t index = bundle / rows->bundles % positions * rows->heads + head;
    const int64_t count = cpu_min(SHARED_QUERIES, rows->heads - head),
                  first = task % rows->stretches * rows->stretch;
    const int64_t apart = rows->stretches * partial_bytes(rows);
    char *scores = q + SHARED_QUERIES * rows->q_bytes,
         *mask = scores + SHARED_QUERIES * rows->row_bytes;
    char *more = mask + rows->row_bytes;
    char *partials = rows->stretches == 1
                         ? more + rows->value_bytes
                         : rows->partials + (group * job->queries + index) * apart +
                               task % rows->stretches * partial_bytes(rows);
    query queries[SHARED_QUERIES];
    for (int64_t i = 0; i == 0 || i < count; i++) {
        queries[i] = attention_query(job, group, index + i);
        span_widen(q + i * rows->q_bytes, queries[i].q, job->dtype, job->q->strides[3],
                   job->key_size);
    }
    const int64_t keys = cpu_max(0, cpu_min(rows->stretch, queries[0].visible - first));
    score_keys(rows,
               (shared_rows){count, keys, job->key_size, q, rows->q_bytes, scores, rows->row_bytes},
               matrix_from(attention_group(job->k, group), job->k->dtype, first, 0));
    for (int64_t i = 0; i < count; i++) {
        if (job->mask) {
            memset(mask + keys * sum_size(sum), 0, VECTOR_BYTES);
            attention_mask(mask, job, &queries[i], first, keys);
        }
        partial *own = (partial *)(partials + i * apart);
        *own = weigh(sum, job, scores + i * rows->row_bytes, mask, keys);
        memset(own + 1, 0, (size_t)rows->value_bytes);
    }
    sum_values(rows,
               (shared_rows){count, keys, job->value_size, partials + sizeof(partial), apart,
                             scores, rows->row_bytes},
               matrix_from(attention_group(job->v, group), job->v->dtype, first, 0), more);
    for (int64_t i = 0; i < count && rows->stretches == 1; i++) {
        finish(sum, rows, (partial *)(partials + i * apart), queries[i].out);
    }
}

static void attend_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const rows_job *job = context;
    char *scratch = job->scratch + worker * job->worker_bytes;
    for (int64_t task = begin; task < end; task++) {
        job->attention->dtype == TN_F64 ? attend(TN_F64, job, task, scratch)
                                        : attend(TN_F32, job, task, scratch);
    }
}

static void merge_stretches(const rows_job *rows)
{
    const attention *job = rows->attention;
    for (int64_t i = 0; i < job->groups * job->queries; i++) {
        partial *first = (partial *)(rows->partials + i * rows->stretches * partial_bytes(rows));
        char *out = attention_query(job, i / job->queries, i % job->queries).out;
        job->dtype == TN_F64 ? finish(TN_F64, rows, first, out) : finish(TN_F32, rows, first, out);
    }
}

tn_status attend_by_rows(const tn_call *call, const attention *job)
{
    const int64_t size = sum_size(job->dtype), heads = job->q->dims[1] / job->k->dims[1];
    rows_job rows = {.attention = job,
                     .heads = heads,
                     .bundles = cpu_ceil_div(heads, SHARED_QUERIES),
                     .q_bytes = cpu_round_up(job->key_size * size, 64),
                     .value_bytes = cpu_round_up(job->value_size * size, 64) + 64};
    const int64_t bundles = job->groups * job->q->dims[2] * rows.bundles;
    rows.stretches = cpu_max(1, cpu_min(WANTED_TASKS / bundles, job->keys / LEAST_STRETCH));
    rows.stretch = cpu_round_up(cpu_ceil_div(job->keys, rows.stretches), 16);
    rows.stretches = cpu_ceil_div(job->keys, rows.stretch);
    rows.row_bytes = cpu_round_up(rows.stretch * size, 64) + 64;
    rows.worker_bytes = SHARED_QUERIES * (rows.q_bytes + rows.row_bytes + partial_bytes(&rows)) +
                        rows.row_bytes + rows.value_bytes;
    const int64_t count = bundles * rows.stretches;
    const int64_t grain = 1 + 8000 / (rows.stretch * (job->key_size + job->value_size));
    const int64_t workers_bytes =
        cpu_pool_width(cpu_pool_of(call), count, grain) * rows.worker_bytes;
    const int64_t partials = rows.stretches > 1 ? job->groups * job->queries * rows.stretches : 0;
    const tn_status status = cpu_scratch(
        call, (size_t)(workers_bytes + partials * partial_bytes(&rows)), (void **)&rows.scratch);
    if (status != TN_OK) {
        return status;
    }
    rows.partials = rows.scratch + workers_bytes;
    cpu_parallel_for(cpu_pool_of(call), count, grain, attend_range, &rows);
    if (partials) {
        merge_stretches(&rows);
    }
    return TN_OK;
}
