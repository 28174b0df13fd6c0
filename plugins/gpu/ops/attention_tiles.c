/* Attention and its gradient by matrix products. A tile is some queries of some heads, with all the
 * keys that they can see, and only one tile's scores exist at a time. The heads that share their
 * keys lie below each other in it. Everything between the inputs and the results is in the compute
 * type, and the tiles run in an order that depends on the shapes and the card alone. */
#include "kernels/scores_args.h"
#include "ops/attention.h"
#include "ops/matmul.h"

enum {
    /* A tile has as many scores as the operands have elements, within these limits. */
    LEAST_SCORES_PER_MULTIPROCESSOR = 1 << 16,
    MOST_SCORES = 1 << 26,
    LEAST_QUERIES = 128, /* of one head, where they fit: fewer make poor products */
    ELEMENTS_PER_LANE = 8
};

enum { MEMBERS, GROUPS, HEADS, QUERIES, AXES }; /* HEADS counts within a group */
enum { KEYS, VALUES };

typedef struct tiling {
    const tn_call *call;
    gpu_attention_inputs in;
    tn_dtype wide;
    int64_t keys, sizes[2];
    int64_t whole[AXES], full[AXES]; /* the sizes of the call, and of a full tile */
    int64_t start[AXES], size[AXES]; /* the present tile */
    int64_t seen;                    /* the keys that its last query can see, or 1 */
    gpu_matrix shared[2];            /* its keys and values */
    tn_operand copies[2];            /* scratch for those, unless products read them in place */
    tn_operand rows[2];              /* scratch for its rows of q, and of the result or gradient */
    tn_operand scores, score_gradients;
    tn_operand totals[2]; /* the gradients of k and v so far */
} tiling;

static const tn_operand *shared_input(const tiling *t, int which)
{
    return which == KEYS ? t->in.k : t->in.v;
}

/* With a length, the rows past it may hold NaN, which a weight of 0 would not hide. */
static bool is_read_in_place(const tiling *t, const tn_operand *x)
{
    return x->dtype == t->wide && !t->in.key_counts &&
           gpu_blas_reads(gpu_planes_of(x), x->dims[2], x->dims[3]);
}

static int64_t score_limit(const tiling *t)
{
    const gpu_device *device = t->call->context->device;
    const tn_operand *operands[] = {t->in.q, t->in.k, t->in.v, t->call->outputs[0]};
    int64_t elements = 0;
    for (int i = 0; i < 4; i++) {
        elements += gpu_min(operands[i]->count, MOST_SCORES);
    }
    const int64_t least = (int64_t)device->card.multiprocessors * LEAST_SCORES_PER_MULTIPROCESSOR;
    return gpu_min(gpu_max(elements, least), MOST_SCORES);
}

/* A tile takes few queries of every head rather than all of a few, so that `causal` spares more. */
static void choose_tile(tiling *t)
{
    const int64_t *whole = t->whole;
    const int64_t limit = score_limit(t), size = gpu_max(t->sizes[KEYS], t->sizes[VALUES]);
    const int64_t rows = gpu_max(limit / gpu_max(t->keys, size), 1);
    const int64_t for_each_head = rows / whole[MEMBERS] / whole[GROUPS] / whole[HEADS];
    t->full[QUERIES] =
        gpu_even_piece(whole[QUERIES], gpu_min(gpu_max(for_each_head, LEAST_QUERIES), rows));
    const int64_t heads = rows / t->full[QUERIES];
    t->full[HEADS] = gpu_even_piece(whole[HEADS], heads);
    int64_t groups = heads / whole[HEADS];
    if (!is_read_in_place(t, t->in.k) || !is_read_in_place(t, t->in.v)) {
        groups = gpu_min(groups, limit / t->keys / size);
    }
    t->full[GROUPS] = gpu_even_piece(whole[GROUPS], groups);
    /* Members that share their keys add to the same gradients, so they take turns. */
    const bool take_turns = t->in.k->dims[0] < whole[MEMBERS];
    t->full[MEMBERS] = gpu_even_piece(whole[MEMBERS], take_turns ? 1 : groups / whole[GROUPS]);
}

static tn_status tile_scratch(const tiling *t, int64_t rows, int64_t width, tn_operand *made)
{
    return gpu_scratch(t->call, t->wide, 4,
                       (int64_t[]){t->full[MEMBERS], t->full[GROUPS], rows, width}, made);
}

static tn_status allocate(tiling *t)
{
    const int64_t rows = t->full[HEADS] * t->full[QUERIES];
    tn_status status = tile_scratch(t, rows, t->keys, &t->scores);
    if (t->in.gradient) {
        GPU_THEN(status, tile_scratch(t, rows, t->keys, &t->score_gradients));
    }
    for (int which = KEYS; which <= VALUES; which++) {
        GPU_THEN(status, tile_scratch(t, rows, t->sizes[which], &t->rows[which]));
        if (!is_read_in_place(t, shared_input(t, which))) {
            GPU_THEN(status, tile_scratch(t, t->keys, t->sizes[which], &t->copies[which]));
        }
        if (t->in.gradient) {
            GPU_THEN(status,
                     gpu_begin_sums(t->call, t->call->outputs[1 + which], &t->totals[which]));
            GPU_THEN(status, gpu_clear(t->call, &t->totals[which]));
        }
    }
    return status;
}

/* An operand's matrices from the tile's first member, and from this head and row. */
static gpu_matrix planes_from(const tiling *t, const tn_operand *x, int64_t head, int64_t row)
{
    gpu_matrix planes = gpu_planes_of(x);
    if (x) {
        planes.batch[0] = x->dims[0] > 1 ? planes.batch[0] : 0;
        const int64_t first =
            t->start[MEMBERS] * planes.batch[0] + head * planes.batch[1] + row * planes.row;
        planes.data = (char *)planes.data + first * (x->bits / 8);
    }
    return planes;
}

/* The tile's part of an operand that has a row for each query. */
static gpu_matrix by_query(const tiling *t, const tn_operand *x)
{
    return planes_from(t, x, t->start[GROUPS] * t->whole[HEADS] + t->start[HEADS],
                       t->start[QUERIES]);
}

/* The same for one that has a row for each key. */
static gpu_matrix by_key(const tiling *t, const tn_operand *x)
{
    return planes_from(t, x, t->start[GROUPS], 0);
}

/* Scratch, as a dense matrix for each of the tile's members and groups. */
static gpu_matrix packed(const tiling *t, const tn_operand *scratch, int64_t rows, int64_t width)
{
    return (gpu_matrix){scratch->buffer, width, 1, {t->size[GROUPS] * rows * width, rows * width}};
}

static gpu_tile_rows rows_of(const tiling *t, int64_t heads, int64_t length, int64_t width)
{
    const tn_operand *counts = t->in.key_counts;
    gpu_tile_rows rows = {.count = t->size[MEMBERS] * heads * length,
                          .heads = heads,
                          .length = length,
                          .width = width};
    if (counts) {
        rows.key_count_step = counts->strides[0];
        rows.key_counts =
            (const int64_t *)gpu_data(counts) + t->start[MEMBERS] * counts->strides[0];
    }
    while (rows.lanes.count_log2 < GPU_BLOCK_LOG2 &&
           ELEMENTS_PER_LANE << rows.lanes.count_log2 < width) {
        rows.lanes.count_log2++;
    }
    return rows;
}

static gpu_tile_rows query_rows(const tiling *t, int64_t width)
{
    return rows_of(t, t->size[GROUPS] * t->size[HEADS], t->size[QUERIES], width);
}

/* Each kernel's arguments begin with its rows. */
static tn_status launch(const tiling *t, gpu_kernel kernel, gpu_tile_rows *args, size_t bytes)
{
    return gpu_launch(t->call->context, kernel, t->wide,
                      gpu_ceil_div(args->count, GPU_BLOCK >> args->lanes.count_log2), args, bytes);
}

static tn_status convey_queries(const tiling *t, const tn_operand *x, const tn_operand *scratch,
                                bool to_operand)
{
    gpu_convey_args args = {.rows = query_rows(t, x->dims[3]),
                            .operand = by_query(t, x),
                            .dense = scratch->buffer,
                            .dtype = x->dtype,
                            .bits = x->bits,
                            .to_operand = to_operand};
    args.rows.key_counts = NULL;
    return launch(t, GPU_KERNEL_CONVEY, &args.rows, sizeof args);
}

static tn_status fetch_shared(tiling *t, int which)
{
    const tn_operand *x = shared_input(t, which);
    t->shared[which] = by_key(t, x);
    if (!t->copies[which].buffer) {
        return TN_OK;
    }
    gpu_convey_args args = {.rows = rows_of(t, t->size[GROUPS], t->keys, t->sizes[which]),
                            .operand = t->shared[which],
                            .dense = t->copies[which].buffer,
                            .dtype = x->dtype,
                            .bits = x->bits};
    t->shared[which] = packed(t, &t->copies[which], t->keys, t->sizes[which]);
    return launch(t, GPU_KERNEL_CONVEY, &args.rows, sizeof args);
}

static tn_status weigh(const tiling *t)
{
    const tn_operand *mask = t->in.mask;
    gpu_weigh_args args = {.rows = query_rows(t, t->seen),
                           .mask = by_query(t, mask),
                           .scores = t->scores.buffer,
                           .gradients = t->score_gradients.buffer,
                           .keys = t->keys,
                           .later = t->whole[QUERIES] - 1 - t->start[QUERIES],
                           .scale = t->call->attrs->scale,
                           .mask_dtype = mask ? (int32_t)mask->dtype : TN_DTYPE_NONE,
                           .mask_bits = mask ? mask->bits : 0,
                           .causal = t->call->attrs->causal};
    return launch(t, GPU_KERNEL_WEIGH, &args.rows, sizeof args);
}

/* Each product is between a tile of scores, and rows that are as wide as the keys or the values. */
typedef enum product_kind {
    MAKE_SCORES, /* the queries' rows times the transposed keys or values */
    MAKE_ROWS,   /* the scores times the keys or values */
    ADD_TO_TOTAL /* the transposed scores times the queries' rows */
} product_kind;

static tn_status multiply(const tiling *t, product_kind kind, const tn_operand *tile, int which)
{
    const int64_t count = t->size[HEADS] * t->size[QUERIES], width = t->sizes[which];
    const gpu_matrix scores = packed(t, tile, count, t->seen), shared = t->shared[which];
    const gpu_matrix rows = packed(t, &t->rows[which], count, width);
    gpu_product product = {
        .a = scores, .b = shared, .c = rows, .m = count, .n = width, .k = t->seen};
    if (kind == MAKE_SCORES) {
        product = (gpu_product){.a = rows,
                                .b = gpu_transposed(shared),
                                .c = scores,
                                .m = count,
                                .n = t->seen,
                                .k = width};
    } else if (kind == ADD_TO_TOTAL) {
        product = (gpu_product){
            .a = gpu_transposed(scores), .b = rows, .m = t->seen, .n = width, .k = count};
        product.c = product.bias = by_key(t, &t->totals[which]);
    }
    product.batch[0] = t->size[MEMBERS];
    product.batch[1] = t->size[GROUPS];
    product.dtype = t->wide;
    return gpu_multiply(t->call, &product);
}

static tn_status run_tile(tiling *t)
{
    const int64_t later = t->whole[QUERIES] - t->start[QUERIES] - t->size[QUERIES];
    t->seen = t->call->attrs->causal ? gpu_max(t->keys - later, 1) : t->keys;
    tn_status status = TN_OK;
    if (t->start[HEADS] == 0 && t->start[QUERIES] == 0) {
        status = fetch_shared(t, KEYS);
        GPU_THEN(status, fetch_shared(t, VALUES));
    }
    GPU_THEN(status, convey_queries(t, t->in.q, &t->rows[KEYS], false));
    GPU_THEN(status, multiply(t, MAKE_SCORES, &t->scores, KEYS));
    if (!t->in.gradient) {
        GPU_THEN(status, weigh(t));
        GPU_THEN(status, multiply(t, MAKE_ROWS, &t->scores, VALUES));
        GPU_THEN(status, convey_queries(t, t->call->outputs[0], &t->rows[VALUES], true));
        return status;
    }
    GPU_THEN(status, convey_queries(t, t->in.gradient, &t->rows[VALUES], false));
    GPU_THEN(status, multiply(t, MAKE_SCORES, &t->score_gradients, VALUES));
    GPU_THEN(status, weigh(t));
    GPU_THEN(status, multiply(t, ADD_TO_TOTAL, &t->scores, VALUES));
    GPU_THEN(status, multiply(t, ADD_TO_TOTAL, &t->score_gradients, KEYS));
    GPU_THEN(status, multiply(t, MAKE_ROWS, &t->score_gradients, KEYS));
    GPU_THEN(status, convey_queries(t, t->call->outputs[0], &t->rows[KEYS], true));
    return status;
}

/* False after the last tile. */
static bool next_tile(tiling *t)
{
    for (int axis = AXES - 1; axis >= 0; axis--) {
        t->start[axis] += t->full[axis];
        if (t->start[axis] < t->whole[axis]) {
            return true;
        }
        t->start[axis] = 0;
    }
    return false;
}

tn_status gpu_attend_in_tiles(const tn_call *call, const gpu_attention_inputs *inputs)
{
    const int64_t *q = inputs->q->dims, *v = inputs->v->dims;
    tiling t = {.call = call,
                .in = *inputs,
                .wide = gpu_compute_dtype(inputs->q->dtype),
                .keys = v[2],
                .sizes = {q[3], v[3]},
                .whole = {q[0], v[1], q[1] / v[1], q[2]}};
    choose_tile(&t);
    tn_status status = allocate(&t);
    for (bool more = true; more && status == TN_OK; more = next_tile(&t)) {
        for (int axis = 0; axis < AXES; axis++) {
            t.size[axis] = gpu_min(t.full[axis], t.whole[axis] - t.start[axis]);
        }
        status = run_tile(&t);
    }
    for (int which = KEYS; which <= VALUES && inputs->gradient; which++) {
        GPU_THEN(status, gpu_end_sums(call, call->outputs[1 + which], &t.totals[which]));
    }
    return status;
}
