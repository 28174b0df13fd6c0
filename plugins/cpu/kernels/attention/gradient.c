/* The gradients of attention's q, k and v, with one query to a vector lane.
 *
 * A *block* of queries goes over its keys twice, a *chunk* at a time. The first pass finds what
 * each query's softmax needs, and the second makes the gradients. The scores and the gradients of
 * the weights are kept between the two, unless the keys are so many that they are made again. */
#include "kernels/image/conv/sheet.h"
#include "kernels/parts.h"
#include "scores.h"

/* The bytes of one key's scores for a block of queries. */
#define ROW_BYTES ((int64_t)192)
#define ROW_VECTORS (ROW_BYTES / VECTOR_BYTES)

#define CHUNK_KEYS ((int64_t)96)
#define MOST_KEPT_KEYS (SCRATCH_BYTES / 2 / (2 * ROW_BYTES))

enum { GRADIENT, Q, K, V, MASK };

/* One thread's scratch. Transposes have a query to a column. */
typedef struct workbench {
    char *q, *g, *q_transposed, *g_transposed; /* as panels; q is scaled */
    char *q_gradient;                          /* transposed */
    char *scores, *weight_gradients;           /* a row for each key */
    char *rows, *panels;                       /* for operands on their way */
    char *totals; /* k's and v's gradients, unless they are elsewhere */
} workbench;

/* A *unit* is one head of k and v, with all the queries that use it. Where there are too few units
 * for the threads, their blocks are dealt out to several *shares*, each with totals of its own. */
typedef struct gradient_job {
    const tn_call *call;
    attention masks; /* what attention_mask needs */
    tn_dtype dtype;
    int64_t size, keys, key_size, value_size;
    int64_t units, shares, members, heads; /* the last two for each unit */
    bool keeps;
    int64_t totals_bytes, worker_bytes;
    char *scratch, *shared_totals;
} gradient_job;

typedef struct block {
    const gradient_job *job;
    workbench w;
    int64_t batch, head, first, count;
    int64_t columns; /* `count`, up to a whole vector */
    int64_t visible; /* the keys that its first query sees if the attention is causal */
    matrix k, v;
    char *k_total, *v_total;
    vf32 most[ROW_VECTORS], total[ROW_VECTORS], expected[ROW_VECTORS];
} block;

/* Gives the bytes of the workbench without its totals. `w` is NULL to ask for those alone. */
static int64_t lay_out(const gradient_job *job, workbench *w, char *scratch)
{
    const int64_t kept = job->keeps ? job->keys : CHUNK_KEYS, queries = ROW_BYTES / job->size;
    const int64_t key_bytes = cpu_round_up(job->key_size * job->size, 64);
    const int64_t value_bytes = cpu_round_up(job->value_size * job->size, 64);
    const int64_t longest = cpu_max(cpu_max(key_bytes, value_bytes), ROW_BYTES);
    workbench places;
    const struct {
        char **place;
        int64_t bytes;
    } parts[] = {{&places.q, queries * key_bytes},
                 {&places.g, queries * value_bytes},
                 {&places.q_transposed, job->key_size * ROW_BYTES},
                 {&places.g_transposed, job->value_size * ROW_BYTES},
                 {&places.q_gradient, job->key_size * ROW_BYTES},
                 {&places.scores, kept * ROW_BYTES},
                 {&places.weight_gradients, kept * ROW_BYTES},
                 {&places.rows, CHUNK_KEYS * longest},
                 {&places.panels, CHUNK_KEYS * ROW_BYTES},
                 {&places.totals, 0}};
    int64_t bytes = 0;
    for (size_t i = 0; i < CPU_COUNT_OF(parts); bytes += parts[i++].bytes) {
        *parts[i].place = w ? scratch + bytes : NULL;
    }
    if (w) {
        *w = places;
    }
    return bytes;
}

static matrix rows_of(const tn_operand *x, int64_t batch, int64_t head, int64_t position)
{
    const matrix heads = {tn_operand_data(x), x->strides[0], x->strides[1]};
    const matrix rows = {matrix_from(heads, x->dtype, batch, head).data, x->strides[2],
                         x->strides[3]};
    return matrix_from(rows, x->dtype, position, 0);
}

/* Packs the block's rows of q or of the gradient in both ways. */
CPU_INLINE void pack_queries(tn_dtype sum, const block *b, int32_t input, double scale,
                             char *panels, char *transposed)
{
    const tn_operand *x = b->job->call->inputs[input];
    const int64_t length = x->dims[3], bytes = b->count * length * sum_size(sum);
    const matrix rows = {b->w.rows, length, 1};
    matrix_widen(b->w.rows, length, rows_of(x, b->batch, b->head, b->first), x->dtype, b->count,
                 length);
    if (scale != 1) {
        memset(b->w.rows + bytes, 0, VECTOR_BYTES);
        vectors_scale(sum, b->w.rows, bytes, sums_splat(sum, scale));
    }
    sheet_pack(panels, b->count, 0, rows, sum, b->count, length);
    sheet_pack(transposed, length, 0, matrix_transposed(rows), sum, length, b->count);
}

/* c [rows, the block's queries] = a times `panels`, or c += that. */
static void multiply_queries(const block *b, char *c, bool add, matrix a, int64_t rows,
                             int64_t depth, const char *panels)
{
    const gradient_job *job = b->job;
    if (needs_widening(job->dtype) || a.column_stride != 1) {
        matrix_widen(b->w.rows, depth, a, job->dtype, rows, depth);
        a = (matrix){b->w.rows, depth, 1};
    }
    sheet_multiply(&(sheet){.terms = sheet_terms_of(job->dtype),
                            .rows = rows,
                            .depth = depth,
                            .columns = b->columns,
                            .a = a.data,
                            .a_row = a.row_stride * job->size,
                            .b = panels,
                            .c = c,
                            .c_row = ROW_BYTES,
                            .add = add});
}

/* total [keys, columns] += a [keys, the block's queries] times `panels`. */
static void add_to_keys(const block *b, char *total, int64_t columns, const char *a, int64_t first,
                        int64_t keys, const char *panels)
{
    const int64_t row = columns * b->job->size;
    sheet_multiply(&(sheet){.terms = sheet_terms_of(b->job->dtype),
                            .rows = keys,
                            .depth = b->count,
                            .columns = columns,
                            .a = a,
                            .a_row = ROW_BYTES,
                            .b = panels,
                            .c = total + first * row,
                            .c_row = row,
                            .add = true});
}

CPU_INLINE void apply_mask(tn_dtype sum, const block *b, vf32 *scores, int64_t first, int64_t keys)
{
    const attention *masks = &b->job->masks;
    const int64_t size = sum_size(sum);
    memset(b->w.rows + b->count * keys * size, 0, (size_t)((b->columns - b->count) * keys * size));
    for (int64_t i = 0; i < b->count; i++) {
        const query own = {.mask = rows_of(masks->mask, b->batch, b->head, b->first + i).data};
        attention_mask(b->w.rows + i * keys * size, masks, &own, first, keys);
    }
    matrix_widen(b->w.panels, ROW_BYTES / size, (matrix){b->w.rows, 1, keys}, sum, keys,
                 b->columns);
    for (int64_t key = 0; key < keys; key++) {
        for (int64_t j = 0, at = key * ROW_VECTORS; j < b->columns / sum_lanes(sum); j++, at++) {
            scores[at] = scores_masked(sum, masks, scores[at], ((vf32 *)b->w.panels)[at]);
        }
    }
}

CPU_INLINE void hide_later_keys(tn_dtype sum, const block *b, vf32 *scores, int64_t first,
                                int64_t keys)
{
    for (int64_t key = cpu_max(b->visible - first, 0); key < keys; key++) {
        const int32_t blind = (int32_t)(first + key - b->visible);
        for (int64_t j = 0, at = key * ROW_VECTORS; j < b->columns / sum_lanes(sum); j++, at++) {
            const vi32 lane = (vi32_iota() + (int32_t)(j * VF32_LANES)) >> (int)(sum == TN_F64);
            scores[at] = vf32_select(lane > blind, scores[at], sums_splat(sum, -INFINITY));
        }
    }
}

/* Makes a chunk's scores and the gradients of its weights, in rows from `row` on. */
CPU_INLINE void score_chunk(tn_dtype sum, const block *b, int64_t first, int64_t keys, int64_t row)
{
    const gradient_job *job = b->job;
    char *scores = b->w.scores + row * ROW_BYTES;
    multiply_queries(b, scores, false, matrix_from(b->k, job->dtype, first, 0), keys, job->key_size,
                     b->w.q_transposed);
    multiply_queries(b, b->w.weight_gradients + row * ROW_BYTES, false,
                     matrix_from(b->v, job->dtype, first, 0), keys, job->value_size,
                     b->w.g_transposed);
    if (job->masks.mask) {
        apply_mask(sum, b, (vf32 *)scores, first, keys);
    }
    if (job->call->attrs->causal) {
        hide_later_keys(sum, b, (vf32 *)scores, first, keys);
    }
}

/* Goes on with each query's largest score, its total weight and its weighted gradient. */
CPU_INLINE void measure_chunk(tn_dtype sum, block *b, int64_t keys, int64_t row)
{
    for (int64_t j = 0; j < b->columns / sum_lanes(sum); j++) {
        const vf32 *scores = (vf32 *)b->w.scores + row * ROW_VECTORS + j;
        const vf32 *gradients = (vf32 *)b->w.weight_gradients + row * ROW_VECTORS + j;
        vf32 most = b->most[j], total = {0}, expected = {0};
        for (int64_t at = 0; at < keys * ROW_VECTORS; at += ROW_VECTORS) {
            most = sums_max(sum, scores[at], most);
        }
        const vf32 shift = scores_shift(sum, most), decay = scores_weights(sum, b->most[j], shift);
        for (int64_t at = 0; at < keys * ROW_VECTORS; at += ROW_VECTORS) {
            const vf32 weight = scores_weights(sum, scores[at], shift);
            total = sums_add(sum, total, weight);
            expected = sums_fma(sum, weight, gradients[at], expected);
        }
        b->most[j] = most;
        b->total[j] = sums_fma(sum, b->total[j], decay, total);
        b->expected[j] = sums_fma(sum, b->expected[j], decay, expected);
    }
}

/* Turns the scores into weights, and the weights' gradients into the scores'. */
CPU_INLINE void weigh_chunk(tn_dtype sum, const block *b, int64_t keys, int64_t row)
{
    for (int64_t j = 0; j < b->columns / sum_lanes(sum); j++) {
        vf32 *scores = (vf32 *)b->w.scores + row * ROW_VECTORS + j;
        vf32 *gradients = (vf32 *)b->w.weight_gradients + row * ROW_VECTORS + j;
        const vf32 shift = scores_shift(sum, b->most[j]);
        const vf32 share = scores_average(sum, sums_splat(sum, 1), b->total[j]);
        const vf32 expected = scores_average(sum, b->expected[j], b->total[j]);
        for (int64_t at = 0; at < keys * ROW_VECTORS; at += ROW_VECTORS) {
            scores[at] = sums_mul(sum, scores_weights(sum, scores[at], shift), share);
            gradients[at] = sums_mul(sum, scores[at], sums_sub(sum, gradients[at], expected));
        }
    }
}

CPU_INLINE void add_chunk(tn_dtype sum, const block *b, int64_t first, int64_t keys, int64_t row)
{
    const gradient_job *job = b->job;
    const char *gradients = b->w.weight_gradients + row * ROW_BYTES;
    weigh_chunk(sum, b, keys, row);
    add_to_keys(b, b->v_total, job->value_size, b->w.scores + row * ROW_BYTES, first, keys, b->w.g);
    add_to_keys(b, b->k_total, job->key_size, gradients, first, keys, b->w.q);
    sheet_pack(b->w.panels, keys, 0, (matrix){gradients, ROW_BYTES / job->size, 1}, sum, keys,
               b->columns);
    multiply_queries(b, b->w.q_gradient, true,
                     matrix_transposed(matrix_from(b->k, job->dtype, first, 0)), job->key_size,
                     keys, b->w.panels);
}

CPU_INLINE void run_block(tn_dtype sum, block *b)
{
    const gradient_job *job = b->job;
    const tn_attrs *attrs = job->call->attrs;
    const int64_t end = attrs->causal ? cpu_min(b->visible + b->count - 1, job->keys) : job->keys;
    pack_queries(sum, b, Q, attrs->scale, b->w.q, b->w.q_transposed);
    pack_queries(sum, b, GRADIENT, 1, b->w.g, b->w.g_transposed);
    memset(b->w.q_gradient, 0, (size_t)(job->key_size * ROW_BYTES));
    for (int64_t j = 0; j < ROW_VECTORS; j++) {
        b->most[j] = sums_splat(sum, -INFINITY);
        b->total[j] = b->expected[j] = (vf32){0};
    }
    for (int pass = 0; pass < 2; pass++) {
        for (int64_t first = 0; first < end; first += CHUNK_KEYS) {
            const int64_t keys = cpu_min(CHUNK_KEYS, end - first), row = job->keeps ? first : 0;
            if (pass == 0 || !job->keeps) {
                score_chunk(sum, b, first, keys, row);
            }
            if (pass == 0) {
                measure_chunk(sum, b, keys, row);
            } else {
                add_chunk(sum, b, first, keys, row);
            }
        }
    }
    vectors_scale(sum, b->w.q_gradient, job->key_size * ROW_BYTES, sums_splat(sum, attrs->scale));
    matrix_widen(b->w.rows, job->key_size, (matrix){b->w.q_gradient, 1, ROW_BYTES / job->size}, sum,
                 b->count, job->key_size);
    span_narrow((char *)rows_of(job->call->outputs[0], b->batch, b->head, b->first).data,
                job->dtype, b->w.rows, b->count * job->key_size);
}

static char *gradient_of(const gradient_job *job, int32_t input, int64_t unit)
{
    const tn_operand *out = job->call->outputs[input - Q];
    return (char *)rows_of(out, unit / out->dims[1], unit % out->dims[1], 0).data;
}

static void write_totals(const gradient_job *job, int64_t unit, const char *totals)
{
    const int64_t count = job->keys * job->key_size;
    span_narrow(gradient_of(job, K, unit), job->dtype, totals, count);
    span_narrow(gradient_of(job, V, unit), job->dtype, totals + count * job->size,
                job->keys * job->value_size);
}

static void run_share(block *b, int64_t unit, int64_t share)
{
    const gradient_job *job = b->job;
    const tn_operand *const *inputs = job->call->inputs;
    const int64_t groups = inputs[K]->dims[1], length = inputs[Q]->dims[2];
    const int64_t queries = ROW_BYTES / job->size, blocks = cpu_ceil_div(length, queries);
    b->k = rows_of(inputs[K], unit / groups, unit % groups, 0);
    b->v = rows_of(inputs[V], unit / groups, unit % groups, 0);
    memset(b->k_total, 0, (size_t)(job->keys * job->key_size * job->size));
    memset(b->v_total, 0, (size_t)(job->keys * job->value_size * job->size));
    for (int64_t i = share; i < job->members * job->heads * blocks; i += job->shares) {
        b->batch = unit / groups + i / blocks / job->heads;
        b->head = unit % groups * job->heads + i / blocks % job->heads;
        b->first = i % blocks * queries;
        b->count = cpu_min(queries, length - b->first);
        b->columns = cpu_round_up(b->count, VECTOR_BYTES / job->size);
        b->visible = job->keys - (length - 1 - b->first);
        if (job->dtype == TN_F64) {
            run_block(TN_F64, b);
        } else {
            run_block(TN_F32, b);
        }
    }
}

static void run_shares(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const gradient_job *job = context;
    block b = {.job = job};
    lay_out(job, &b.w, job->scratch + worker * job->worker_bytes);
    for (int64_t index = begin; index < end; index++) {
        const int64_t unit = index / job->shares;
        const bool in_place = job->shares == 1 && !needs_widening(job->dtype);
        char *totals =
            job->shares > 1 ? job->shared_totals + index * job->totals_bytes : b.w.totals;
        b.k_total = in_place ? gradient_of(job, K, unit) : totals;
        b.v_total =
            in_place ? gradient_of(job, V, unit) : totals + job->keys * job->key_size * job->size;
        run_share(&b, unit, index % job->shares);
        if (job->shares == 1 && !in_place) {
            write_totals(job, unit, totals);
        }
    }
}

static void join_shares(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const gradient_job *job = context;
    for (int64_t unit = begin; unit < end; unit++) {
        char *totals = job->shared_totals + unit * job->shares * job->totals_bytes;
        for (int64_t share = 1; share < job->shares; share++) {
            span_add(totals, totals + share * job->totals_bytes, sum_dtype(job->dtype),
                     job->keys * (job->key_size + job->value_size));
        }
        write_totals(job, unit, totals);
    }
}

/* The totals of all shares take at most half of the threads' scratch, or twice the gradients of k
 * and v if the queries are at least as many as the keys. */
static int64_t count_shares(const gradient_job *job)
{
    const int64_t threads = cpu_pool_threads(cpu_pool_of(job->call));
    const int64_t length = job->call->inputs[Q]->dims[2], heads = job->members * job->heads;
    const int64_t affordable = threads * SCRATCH_BYTES / 2 / job->totals_bytes / job->units;
    const int64_t most = cpu_max(affordable, heads * length >= job->keys ? 2 : 1);
    const int64_t blocks = heads * cpu_ceil_div(length * job->size, ROW_BYTES);
    return cpu_min(cpu_min(parts_for_threads(job->units, threads), most), blocks);
}

static tn_status attention_gradient(const tn_call *call)
{
    const tn_operand *q = call->inputs[Q], *k = call->inputs[K];
    gradient_job job = {.call = call,
                        .masks = {.mask = call->inputs[MASK], .dtype = q->dtype},
                        .dtype = q->dtype,
                        .size = sum_size(q->dtype),
                        .keys = k->dims[2],
                        .key_size = k->dims[3],
                        .value_size = call->inputs[V]->dims[3],
                        .units = k->dims[0] * k->dims[1],
                        .members = q->dims[0] / k->dims[0],
                        .heads = q->dims[1] / k->dims[1],
                        .keeps = k->dims[2] <= MOST_KEPT_KEYS};
    job.totals_bytes = cpu_round_up(job.keys * (job.key_size + job.value_size) * job.size, 64);
    job.shares = count_shares(&job);
    const int64_t count = job.units * job.shares;
    job.worker_bytes = lay_out(&job, NULL, NULL) +
                       (job.shares == 1 && needs_widening(job.dtype) ? job.totals_bytes : 0);
    tn_status status = job.shares > 1 ? cpu_scratch(call, (size_t)(count * job.totals_bytes),
                                                    (void **)&job.shared_totals)
                                      : TN_OK;
    if (status == TN_OK) {
        status = parallel_for_with_scratch(call, count, 1, run_shares, &job, job.worker_bytes,
                                           &job.scratch);
    }
    if (status == TN_OK && job.shares > 1) {
        cpu_parallel_for(cpu_pool_of(call), job.units, 1, join_shares, &job);
    }
    return status;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_ATTENTION_GRADIENT,
     .dtypes = TN_DTYPES_FLOAT,
     .flags = TN_KERNEL_STRIDED,
     .function = attention_gradient,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(attention_gradient, kernels)
