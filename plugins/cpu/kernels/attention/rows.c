/* Attention for very few queries, as in decoding: two gemv calls around one row of scores. */
#include "kernels/product/gemv.h"
#include "scores.h"

/* Keys whose values are summed before they join the rest, which keeps a long sum accurate. */
#define CHUNK ((int64_t)1024)

typedef struct rows_job {
    const attention *attention;
    char *scratch;
    int64_t q_bytes, row_bytes, value_bytes;
} rows_job;

static int64_t worker_bytes(const rows_job *job)
{
    return job->q_bytes + 2 * job->row_bytes + 2 * job->value_bytes;
}

/* Turns `count` scores into weights, and returns their total in every lane. */
CPU_INLINE vf32 weigh(tn_dtype sum, const attention *job, char *scores, const char *mask,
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
    const vf32 lanes = most;
    for (int64_t at = 0; at < VECTOR_BYTES; at += size) {
        most = sums_max(sum, sums_broadcast(sum, (const char *)&lanes + at), most);
    }
    const vf32 shift = scores_shift(sum, most);
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        const vf32 weights = scores_weights(sum, sums_load(sum, scores + at), shift);
        vf32_store((float *)(scores + at), weights);
        total = sums_add(sum, total, weights);
    }
    return sums_splat(sum, sums_total(sum, total));
}

CPU_INLINE void attend(tn_dtype sum, const rows_job *rows, int64_t index, char *q)
{
    const attention *job = rows->attention;
    const int64_t group = index / job->queries, size = sum_size(sum);
    const query one = attention_query(job, group, index % job->queries);
    char *scores = q + rows->q_bytes, *mask = scores + rows->row_bytes;
    char *values = mask + rows->row_bytes, *more = values + rows->value_bytes;

    span_widen(q, one.q, job->dtype, job->q->strides[3], job->key_size);
    memset(scores, 0, (size_t)cpu_round_up(one.visible * size, VECTOR_BYTES));
    gemv_add(scores, q, matrix_transposed(attention_group(job->k, group)), job->k->dtype,
             job->key_size, one.visible);
    if (job->mask) {
        memset(mask + one.visible * size, 0, VECTOR_BYTES);
        attention_mask(mask, job, &one, 0, one.visible);
    }
    const vf32 total = weigh(sum, job, scores, mask, one.visible);

    const matrix v = attention_group(job->v, group);
    memset(values, 0, (size_t)rows->value_bytes);
    for (int64_t key = 0; key < one.visible; key += CHUNK) {
        memset(more, 0, (size_t)rows->value_bytes);
        gemv_add(more, scores + key * size, matrix_from(v, job->v->dtype, key, 0), job->v->dtype,
                 cpu_min(CHUNK, one.visible - key), job->value_size);
        span_add(values, more, sum, job->value_size);
    }
    for (char *at = values; at < values + job->value_size * size; at += VECTOR_BYTES) {
        vf32_store((float *)at, scores_average(sum, sums_load(sum, at), total));
    }
    span_narrow(one.out, job->dtype, values, job->value_size);
}

static void attend_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const rows_job *job = context;
    char *scratch = job->scratch + worker * worker_bytes(job);
    for (int64_t index = begin; index < end; index++) {
        if (job->attention->dtype == TN_F64) {
            attend(TN_F64, job, index, scratch);
        } else {
            attend(TN_F32, job, index, scratch);
        }
    }
}

tn_status attend_by_rows(const tn_call *call, const attention *job)
{
    const int64_t size = sum_size(job->dtype), count = job->groups * job->queries;
    const int64_t grain = 1 + 20000 / (job->keys * (job->key_size + job->value_size));
    rows_job rows = {.attention = job,
                     .q_bytes = cpu_round_up(job->key_size * size, 64),
                     .row_bytes = cpu_round_up(job->keys * size, 64) + 64,
                     .value_bytes = cpu_round_up(job->value_size * size, 64) + 64};
    return parallel_for_with_scratch(call, count, grain, attend_range, &rows, worker_bytes(&rows),
                                     &rows.scratch);
}
