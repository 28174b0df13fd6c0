/* The gradient of attention. It computes the weights again, for a tile of the scores at a time, so
 * that its memory grows with the length and not with its square. A tile is some queries with all
 * the keys that they can see. */
#include "ops/compose/gradients/attention.h"
#include "base/shape.h"
#include "base/types/dtype.h"
#include "ops/compose/attention.h"
#include "ops/compose/compositions.h"
#include "ops/compose/gradients/blocks.h"
#include "ops/compose/gradients/shares.h"
#include "runtime/device/dtypes.h"
#include "tensor/scope.h"

enum { Q, K, V, MASK, OPERANDS };
enum { BATCH, HEADS, LENGTH, SIZE };

/* Everything is widened, and the heads that share one head of k are below each other. */
typedef struct tile {
    const tn_tensor *k, *v;
    tn_shape q_shape; /* before its heads were grouped */
    tn_tensor *scaled_q, *g, *weights;
    tn_tensor *scores_gradient; /* NULL if only v is wanted */
} tile;

/* The job's sizes and its gradients so far, which are NULL for operands that are not wanted. */
typedef struct job {
    const attention_call *s;
    int64_t length, keys;
    int64_t heads_per_group;
    int64_t head_size;  /* the larger of those of k and v */
    int64_t tile_limit; /* in elements of its largest temporary */
    tn_tensor **totals;
} job;

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : value > most ? most : value;
}

static tn_dtype wide_dtype(const attention_call *s)
{
    return device_compute_dtype(s->g->device, s->g->view.dtype);
}

static tn_tensor *widened(const attention_call *s, const tn_tensor *x)
{
    return widened_to(x, wide_dtype(s));
}

/* The elements of the result and of q, k and v. Broadcast views can be as large as a shape allows,
 * and their sum must not overflow. */
static int64_t job_size(const attention_call *s)
{
    int64_t size = clamp(s->g->view.count, 0, INT64_MAX / OPERANDS);
    for (int32_t i = Q; i <= V; i++) {
        size += clamp(shape_product(s->shapes[i].dims, 0, 4), 0, INT64_MAX / OPERANDS);
    }
    return size;
}

static tn_tensor *softmax_gradient(const tile *t)
{
    scope temporaries;
    scope_enter(&temporaries);
    tn_tensor *weights_gradient = tn_matmul(t->g, transposed(t->v));
    tn_tensor *expected = tn_sum(tn_mul(weights_gradient, t->weights), TN_AXES(3), true);
    return scope_leave(&temporaries, tn_mul(t->weights, tn_sub(weights_gradient, expected)));
}

/* `x` holds the tile's part of each operand, widened. */
static tn_status tile_init(tile *t, const attention_call *s, const tn_tensor *const *x,
                           const tn_tensor *g)
{
    bool needs_scores = s->wanted[Q] || s->wanted[K] || s->wanted[MASK];
    if (!x[Q] || !x[K] || (s->x[V] && !x[V]) || (s->x[MASK] && !x[MASK]) || !g) {
        return failed();
    }
    *t = (tile){.k = x[K], .v = x[V], .q_shape = tn_tensor_shape(x[Q])};
    scope temporaries;
    scope_enter(&temporaries);
    tn_tensor *weights = attention_weights(x[Q], x[K], x[MASK], s->attrs);
    t->weights = scope_leave(&temporaries, weights ? heads_in_groups(weights, t->k) : NULL);
    t->scaled_q = s->wanted[K] ? times(heads_in_groups(x[Q], t->k), s->attrs->scale) : NULL;
    t->g = heads_in_groups(g, t->k);
    t->scores_gradient = needs_scores ? softmax_gradient(t) : NULL;
    return t->weights ? TN_OK : failed();
}

static tn_tensor *q_share(const attention_call *s, const tile *t)
{
    return times(tn_reshape(tn_matmul(t->scores_gradient, t->k), t->q_shape), s->attrs->scale);
}

/* The tile's share of the gradient of k or v, for the keys from `first` up to `end`. */
static tn_tensor *key_share(const tile *t, int32_t index, int64_t first, int64_t end)
{
    tn_tensor *by_key = tn_slice(index == K ? t->scores_gradient : t->weights, 3, first, end, 1);
    return tn_matmul(transposed(by_key), index == K ? t->scaled_q : t->g);
}

static tn_tensor *mask_share(const tile *t)
{
    tn_shape scores = t->q_shape;
    scores.dims[3] = t->k->view.dims[LENGTH];
    return tn_reshape(t->scores_gradient, scores);
}

static tn_status in_one_tile(job *j)
{
    const attention_call *s = j->s;
    const tn_tensor *x[OPERANDS];
    for (int32_t i = 0; i < OPERANDS; i++) {
        x[i] = s->x[i] ? widened(s, s->x[i]) : NULL;
    }
    tile t = {0};
    TRY(tile_init(&t, s, x, widened(s, s->g)));
    j->totals[Q] = s->wanted[Q] ? q_share(s, &t) : NULL;
    j->totals[K] = s->wanted[K] ? key_share(&t, K, 0, j->keys) : NULL;
    j->totals[V] = s->wanted[V] ? key_share(&t, V, 0, j->keys) : NULL;
    j->totals[MASK] = s->wanted[MASK] ? mask_share(&t) : NULL;
    for (int32_t i = 0; i < OPERANDS; i++) {
        TRY(j->totals[i] || !s->wanted[i] ? TN_OK : failed());
    }
    return TN_OK;
}

/* Causal tiles see ever fewer keys. Their shares go in small pieces, since the device's cache would
 * keep a large buffer of each size. */
static tn_status deposit_keys(const job *j, const tile *t, int32_t index, tn_tensor *total,
                              bool add)
{
    int64_t keys = t->k->view.dims[LENGTH];
    int64_t piece = keys == j->keys ? keys : larger(j->tile_limit / 8 / j->head_size, 1);
    tn_status status = TN_OK;
    for (int64_t first = 0; first < keys && status == TN_OK; first += piece) {
        int64_t end = keys - first < piece ? keys : first + piece;
        scope temporaries;
        scope_enter(&temporaries);
        status =
            deposit(tn_slice(total, LENGTH, first, end, 1), key_share(t, index, first, end), add);
        scope_leave(&temporaries, NULL);
    }
    return status;
}

/* Some batch members and some heads of k and v, with their widened values. */
typedef struct group {
    block at;
    const tn_tensor *k, *v;
    bool deposited; /* whether their gradients hold a share already */
} group;

/* `scores` is the tile, as a block of [batch, heads, length, keys]. */
static tn_status run_tile(const job *j, const group *from, const block *scores)
{
    const attention_call *s = j->s;
    int64_t keys = scores->size[3];
    block queries = *scores;
    queries.size[3] = j->keys; /* which leaves the last axis of q uncut */
    const tn_tensor *x[OPERANDS] = {[Q] = widened(s, block_part(&queries, s->x[Q])),
                                    [K] = tn_slice(from->k, LENGTH, 0, keys, 1),
                                    [V] = s->x[V] ? tn_slice(from->v, LENGTH, 0, keys, 1) : NULL,
                                    [MASK] = s->x[MASK] ? widened(s, block_part(scores, s->x[MASK]))
                                                        : NULL};
    tile t = {0};
    TRY(tile_init(&t, s, x, widened(s, block_part(&queries, s->g))));
    if (j->totals[Q]) {
        TRY(deposit(block_part(&queries, j->totals[Q]), q_share(s, &t), false));
    }
    for (int32_t i = K; i <= V; i++) {
        if (j->totals[i]) {
            TRY(deposit_keys(j, &t, i, block_part(&from->at, j->totals[i]), from->deposited));
        }
    }
    return j->totals[MASK] ? deposit(block_part(scores, j->totals[MASK]), mask_share(&t), true)
                           : TN_OK;
}

/* The tiles go from the last query to the first. So the first of them sees every key, and each
 * ends where `causal` aligns it: at the last key that its last query sees. */
static tn_status run_heads(const job *j, group *from, block *scores)
{
    tn_status status = TN_OK;
    int64_t heads = scores->size[BATCH] * scores->size[HEADS];
    for (int64_t end = j->length; end > 0 && status == TN_OK; end = scores->start[LENGTH]) {
        int64_t keys = j->s->attrs->causal ? j->keys - (j->length - end) : j->keys;
        if (keys <= 0) {
            break;
        }
        scores->size[LENGTH] = clamp(j->tile_limit / heads / larger(keys, j->head_size), 1, end);
        scores->start[LENGTH] = end - scores->size[LENGTH];
        scores->size[3] = keys;
        scope temporaries;
        scope_enter(&temporaries);
        status = run_tile(j, from, scores);
        scope_leave(&temporaries, NULL);
        from->deposited = true;
    }
    return status;
}

static tn_status run_group(const job *j, const block *at)
{
    const attention_call *s = j->s;
    group from = {.at = *at,
                  .k = widened(s, block_part(at, s->x[K])),
                  .v = s->x[V] ? widened(s, block_part(at, s->x[V])) : NULL,
                  .deposited = block_repeats_part(at, s->shapes[K])};
    block scores = {.whole = s->shapes[Q], .start = {at->start[BATCH]}, .size = {at->size[BATCH]}};
    scores.whole.dims[3] = j->keys;
    /* A block of several groups fits one tile, so only the heads of a single group are parted. */
    int64_t heads = at->size[HEADS] * j->heads_per_group;
    int64_t per_tile = clamp(j->tile_limit / j->length / larger(j->keys, j->head_size), 1, heads);
    for (int64_t head = 0; head < heads; head += per_tile) {
        scores.start[HEADS] = at->start[HEADS] * j->heads_per_group + head;
        scores.size[HEADS] = clamp(heads - head, 1, per_tile);
        TRY(run_heads(j, &from, &scores));
    }
    return TN_OK;
}

static tn_status make_totals(job *j)
{
    const attention_call *s = j->s;
    /* Tiles skip the queries that see no key, and the mask's elements that `causal` hides. */
    bool skips_queries = s->attrs->causal && j->length > j->keys;
    for (int32_t i = 0; i < OPERANDS; i++) {
        if (s->wanted[i]) {
            tn_dtype dtype = i == Q ? s->g->view.dtype : wide_dtype(s);
            j->totals[i] = full_beside(s->g, dtype, s->shapes[i], TN_NO_SCALAR);
            TRY(j->totals[i] ? TN_OK : failed());
            if (i == MASK || (i == Q && skips_queries)) {
                const tn_options *like = TN_OPTIONS(.device = s->g->device, .dtype = dtype);
                TRY(tn_assign(j->totals[i], tn_zeros(TN_SHAPE_SCALAR, like)));
            }
        }
    }
    return TN_OK;
}

tn_status attention_gradients_in_tiles(const attention_call *s, tn_tensor **gradients)
{
    job whole = {.s = s, .totals = gradients}, *j = &whole;
    tn_shape q = s->shapes[Q];
    tn_shape k = s->shapes[K];
    j->length = q.dims[LENGTH];
    j->keys = k.dims[LENGTH];
    j->heads_per_group = q.dims[HEADS] / k.dims[HEADS];
    j->head_size = larger(k.dims[SIZE], s->shapes[V].dims[SIZE]);
    /* Every tile adds to the gradient of all its keys, so with fewer queries that would be most of
     * its work. The mask does not count as part of the job: it may be a broadcast view. */
    j->tile_limit = larger(block_limit(s->g->device, job_size(s)), j->keys * j->head_size / 2);
    int64_t group_size = larger(j->heads_per_group * j->length * larger(j->keys, j->head_size),
                                j->keys * j->head_size);
    if (s->in_one_tile || group_size <= j->tile_limit / q.dims[BATCH] / k.dims[HEADS]) {
        return in_one_tile(j);
    }
    TRY(make_totals(j));
    block at = block_first(TN_SHAPE(q.dims[BATCH], k.dims[HEADS], 1, group_size),
                           1U << LENGTH | 1U << SIZE, j->tile_limit);
    tn_status status = TN_OK;
    do {
        scope temporaries;
        scope_enter(&temporaries);
        status = run_group(j, &at);
        scope_leave(&temporaries, NULL);
    } while (status == TN_OK && block_next(&at));
    return status;
}

tn_status attention_gradient_in_tiles(op_request *request)
{
    attention_call s = {.attrs = &request->args->attrs, .g = request->inputs[0]};
    for (int32_t i = 0; i < request->input_count; i++) {
        s.in_one_tile |= request->inputs[i]->history != NULL;
        if (i > 0 && optional_view(request, i)) {
            s.x[i - 1] = request->inputs[i];
            s.shapes[i - 1] = tn_tensor_shape(request->inputs[i]);
            s.wanted[i - 1] = i - 1 != MASK;
        }
    }
    tn_tensor *gradients[OPERANDS] = {NULL};
    bool is_zero = s.g->view.count == 0 || s.shapes[K].dims[LENGTH] == 0;
    TRY(is_zero ? TN_OK : attention_gradients_in_tiles(&s, gradients));
    for (int32_t i = Q; i <= V; i++) {
        request->outputs[i] =
            is_zero ? full_beside(s.g, request->dtype, s.shapes[i], TN_INT(0))
                    : as_dtype(sum_to_shape(gradients[i], s.shapes[i]), request->dtype);
        TRY(request->outputs[i] ? TN_OK : failed());
    }
    return TN_OK;
}
