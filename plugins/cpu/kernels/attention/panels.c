/* Attention with one query to a vector lane, over one block of keys at a time.
 *
 * Queries, scores and results are held transposed, as panels. So keys and values are the tile's
 * left operand as they lie, and the running softmax needs no step across lanes. */
#include "kernels/product/tile.h"
#include "scores.h"

#define KEY_BLOCK ((int64_t)96)

/* The panels of one task, which share each block of keys while it is in the cache. */
#define MAX_PANELS ((int64_t)16)
#define MAX_QUERIES (PANEL_BYTES / 4)

typedef struct query_panel {
    vf32 most[2], total[2]; /* of the scores and of the weights so far */
    char *q, *values;       /* [key_size] and [value_size] rows */
    int64_t count;
    query queries[MAX_QUERIES];
} query_panel;

typedef struct panels_job {
    const attention *attention;
    int64_t panels, tasks; /* per task, and per group */
    int64_t key_stride, value_stride, rows_bytes, worker_bytes;
    char *scratch;
} panels_job;

/* One task's scratch. `rows` has a panel's contents one query to a row, on their way in or out. */
typedef struct workbench {
    query_panel *panels;
    char *scores, *mask, *rows, *keys, *values, *rest;
} workbench;

static workbench workbench_at(const panels_job *job, char *scratch)
{
    const int64_t size = sum_size(job->attention->dtype);
    workbench w = {.panels = (query_panel *)scratch};
    w.scores = (char *)(w.panels + job->panels);
    w.mask = w.scores + KEY_BLOCK * PANEL_BYTES;
    w.rows = w.mask + KEY_BLOCK * PANEL_BYTES;
    w.keys = w.rows + job->rows_bytes;
    w.values = w.keys + KEY_BLOCK * job->key_stride * size;
    w.rest = w.values + KEY_BLOCK * job->value_stride * size;
    return w;
}

/* Turns the first `count` rows of `rows`, each `length` long, into a panel. */
static void rows_to_panel(tn_dtype sum, char *panel, const char *rows, int64_t count,
                          int64_t length)
{
    panels_pack(panel, (matrix){rows, 1, length}, sum, length, count);
}

CPU_INLINE void start_panel(tn_dtype sum, const attention *job, const workbench *w, query_panel *p)
{
    for (int64_t i = 0; i < p->count; i++) {
        span_widen(w->rows + i * job->key_size * sum_size(sum), p->queries[i].q, job->dtype,
                   job->q->strides[3], job->key_size);
    }
    rows_to_panel(sum, p->q, w->rows, p->count, job->key_size);
    vectors_scale(sum, p->q, job->key_size * PANEL_BYTES, sums_splat(sum, job->scale));
    memset(p->values, 0, (size_t)(job->value_size * PANEL_BYTES));
    p->most[0] = p->most[1] = sums_splat(sum, -INFINITY);
    p->total[0] = p->total[1] = (vf32){0};
}

/* A mask of padding has one row for all queries. */
static bool share_a_mask(const query_panel *p)
{
    for (int64_t i = 1; i < p->count; i++) {
        if (p->queries[i].mask != p->queries[0].mask) {
            return false;
        }
    }
    return true;
}

CPU_INLINE void apply_mask(tn_dtype sum, const attention *job, const workbench *w,
                           const query_panel *p, int64_t first, int64_t count)
{
    if (share_a_mask(p)) {
        attention_mask(w->rows, job, &p->queries[0], first, count);
        vf32 *scores = (vf32 *)w->scores;
        for (int64_t key = 0; key < count; key++, scores += 2) {
            const vf32 mask = sums_broadcast(sum, w->rows + key * sum_size(sum));
            scores[0] = scores_masked(sum, job, scores[0], mask);
            scores[1] = scores_masked(sum, job, scores[1], mask);
        }
        return;
    }
    for (int64_t i = 0; i < p->count; i++) {
        attention_mask(w->rows + i * count * sum_size(sum), job, &p->queries[i], first, count);
    }
    rows_to_panel(sum, w->mask, w->rows, p->count, count);
    for (int64_t at = 0; at < count * PANEL_BYTES; at += VECTOR_BYTES) {
        const vf32 scores = sums_load(sum, w->scores + at), mask = sums_load(sum, w->mask + at);
        vf32_store((float *)(w->scores + at), scores_masked(sum, job, scores, mask));
    }
}

CPU_INLINE void hide_later_keys(tn_dtype sum, char *scores, const query_panel *p, int64_t first,
                                int64_t count)
{
    int32_t visible[MAX_QUERIES] = {0}; /* of this block, for each 32 bits of a row */
    for (int64_t i = 0; i < p->count * sum_size(sum) / 4; i++) {
        const int64_t keys = p->queries[i * 4 / sum_size(sum)].visible - first;
        visible[i] = (int32_t)cpu_max(0, cpu_min(keys, count));
    }
    for (int32_t key = visible[0]; key < count; key++) {
        for (int64_t half = 0; half < 2; half++) {
            float *at = (float *)(scores + key * PANEL_BYTES) + half * VF32_LANES;
            const vi32 seen = key < (vi32)sums_load(TN_U32, visible + half * VF32_LANES);
            vf32_store(at, vf32_select(seen, vf32_load(at), sums_splat(sum, -INFINITY)));
        }
    }
}

/* Turns a block's scores into weights, and rescales what came before to the new largest score. */
CPU_INLINE void weigh(tn_dtype sum, query_panel *p, char *scores, int64_t count, int64_t value_size)
{
    vf32 *rows = (vf32 *)scores, *values = (vf32 *)p->values;
    vf32 most[2] = {p->most[0], p->most[1]}, total[2] = {{0}}, shift[2], decay[2];
    for (int64_t i = 0; i < 2 * count; i += 2) {
        most[0] = sums_max(sum, rows[i], most[0]);
        most[1] = sums_max(sum, rows[i + 1], most[1]);
    }
    for (int half = 0; half < 2; half++) {
        shift[half] = scores_shift(sum, most[half]);
        decay[half] = scores_weights(sum, p->most[half], shift[half]);
        p->most[half] = most[half];
    }
    for (int64_t i = 0; i < 2 * count; i += 2) {
        rows[i] = scores_weights(sum, rows[i], shift[0]);
        rows[i + 1] = scores_weights(sum, rows[i + 1], shift[1]);
        total[0] = sums_add(sum, total[0], rows[i]);
        total[1] = sums_add(sum, total[1], rows[i + 1]);
    }
    for (int half = 0; half < 2; half++) {
        p->total[half] = sums_fma(sum, p->total[half], decay[half], total[half]);
    }
    const vf32 one = sums_splat(sum, 1);
    const bool grew = vi32_any(~(sums_equal(sum, decay[0], one) & sums_equal(sum, decay[1], one)));
    for (int64_t i = 0; grew && i < 2 * value_size; i += 2) {
        values[i] = sums_mul(sum, values[i], decay[0]);
        values[i + 1] = sums_mul(sum, values[i + 1], decay[1]);
    }
}

CPU_INLINE void finish_panel(tn_dtype sum, const attention *job, const workbench *w,
                             const query_panel *p)
{
    vf32 *values = (vf32 *)p->values;
    for (int64_t i = 0; i < 2 * job->value_size; i++) {
        values[i] = scores_average(sum, values[i], p->total[i % 2]);
    }
    matrix_widen(w->rows, job->value_size, (matrix){values, 1, panel_columns(sum)}, sum, p->count,
                 job->value_size);
    for (int64_t i = 0; i < p->count; i++) {
        span_narrow(p->queries[i].out, job->dtype, w->rows + i * job->value_size * sum_size(sum),
                    job->value_size);
    }
}

static int64_t visible_to(const query_panel *p)
{
    return p->queries[p->count - 1].visible;
}

/* `count` keys or values from `first` on, as sums. A copy's rows fall into different cache sets,
 * which pays when several panels read it. */
static matrix block_of(const panels_job *job, const tn_operand *x, int64_t group, int64_t first,
                       int64_t count, char *copy, int64_t stride)
{
    const matrix block = matrix_from(attention_group(x, group), x->dtype, first, 0);
    if (job->panels == 1 && !needs_widening(x->dtype)) {
        return block;
    }
    matrix_widen(copy, stride, block, x->dtype, count, x->dims[3]);
    return (matrix){copy, stride, 1};
}

/* Gives a task's queries to its panels, and returns how many panels have some. */
static int64_t deal_queries(const panels_job *job, const workbench *w, int64_t group, int64_t task)
{
    const attention *a = job->attention;
    const int64_t width = panel_columns(a->dtype);
    int64_t used = 0, next = task * job->panels * width;
    for (; used < job->panels && next < a->queries; used++) {
        query_panel *p = &w->panels[used];
        p->q = w->rest + used * (a->key_size + a->value_size) * PANEL_BYTES;
        p->values = p->q + a->key_size * PANEL_BYTES;
        p->count = cpu_min(width, a->queries - next);
        for (int64_t i = 0; i < p->count; i++) {
            p->queries[i] = attention_query(a, group, next++);
        }
    }
    return used;
}

CPU_INLINE void attend(tn_dtype sum, const panels_job *job, const workbench *w, int64_t index)
{
    const attention *a = job->attention;
    const int64_t group = index / job->tasks;
    /* The last queries of a causal group are the most work, so they go first. */
    query_panel *end = w->panels + deal_queries(job, w, group, job->tasks - 1 - index % job->tasks);
    for (query_panel *p = w->panels; p < end; p++) {
        start_panel(sum, a, w, p);
    }
    for (int64_t first = 0; first < visible_to(end - 1); first += KEY_BLOCK) {
        const int64_t keys = cpu_min(KEY_BLOCK, visible_to(end - 1) - first);
        const matrix k = block_of(job, a->k, group, first, keys, w->keys, job->key_stride);
        const matrix v = block_of(job, a->v, group, first, keys, w->values, job->value_stride);
        for (query_panel *p = w->panels; p < end; p++) {
            const int64_t count = cpu_min(keys, visible_to(p) - first);
            if (count <= 0) {
                continue;
            }
            panel_multiply(sum, w->scores, false, k, p->q, count, a->key_size);
            if (a->mask) {
                apply_mask(sum, a, w, p, first, count);
            }
            if (p->queries[0].visible < first + count) {
                hide_later_keys(sum, w->scores, p, first, count);
            }
            weigh(sum, p, w->scores, count, a->value_size);
            panel_multiply(sum, p->values, true, matrix_transposed(v), w->scores, a->value_size,
                           count);
        }
    }
    for (query_panel *p = w->panels; p < end; p++) {
        finish_panel(sum, a, w, p);
    }
}

static void attend_range(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const panels_job *job = context;
    const workbench w = workbench_at(job, job->scratch + worker * job->worker_bytes);
    for (int64_t index = begin; index < end; index++) {
        if (job->attention->dtype == TN_F64) {
            attend(TN_F64, job, &w, index);
        } else {
            attend(TN_F32, job, &w, index);
        }
    }
}

tn_status attend_by_panels(const tn_call *call, const attention *job)
{
    const int64_t size = sum_size(job->dtype), threads = cpu_pool_threads(cpu_pool_of(call));
    const int64_t width = panel_columns(job->dtype), panels = cpu_ceil_div(job->queries, width);
    const int64_t both = job->key_size + job->value_size;
    panels_job cut = {.attention = job,
                      .key_stride = uncrowded_row_bytes(job->key_size * size) / size,
                      .value_stride = uncrowded_row_bytes(job->value_size * size) / size,
                      .rows_bytes = (both + KEY_BLOCK) * PANEL_BYTES};
    cut.panels = cpu_min(cpu_min(MAX_PANELS, panels), 1 + panels * job->groups / (4 * threads));
    cut.tasks = cpu_ceil_div(panels, cut.panels);
    cut.worker_bytes = cut.panels * ((int64_t)sizeof(query_panel) + both * PANEL_BYTES) +
                       KEY_BLOCK * (2 * PANEL_BYTES + (cut.key_stride + cut.value_stride) * size) +
                       cut.rows_bytes;
    const int64_t count = job->groups * cut.tasks;
    const int64_t grain = 1 + 100000 / (cut.panels * width) / (job->keys * both);
    return parallel_for_with_scratch(call, count, grain, attend_range, &cut, cut.worker_bytes,
                                     &cut.scratch);
}
