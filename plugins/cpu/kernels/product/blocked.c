/* A block of b is packed to stay in the second-level cache. Each few rows of a then stay in the
 * first while they cross all of its panels, so c is walked along its rows. */
#include "blocked.h"

#include <string.h>

#include "bf16_tile.h"
#include "packed.h"

#define MAX_DEPTH ((int64_t)384)
#define BLOCK_ROW_BYTES ((int64_t)512)
#define BLOCK_BYTES (MAX_DEPTH * BLOCK_ROW_BYTES)

/* Rows of a narrow c whose sums wait in scratch between blocks of b. */
#define MAX_PENDING_ROWS ((int64_t)768)

/* Widened together, which is a whole number of tiles and of transposed blocks. */
#define STRIP_ROWS ((int64_t)24)

/* A b this small is read where it lies. */
#define IN_PLACE_BYTES ((int64_t)16 << 10)

/* How far ahead packed panels are fetched when one tile takes all the rows. The processors
 * that have AVX-512 do better by themselves. */
#define AHEAD_BYTES ((int64_t)(PANEL_BYTES == 128 ? 0 : 2048))

typedef struct block {
    const blocked_product *job;
    tile_fn kernel, pair_kernel;    /* the second may be NULL */
    char *panels, *strip, *pending; /* scratch */
    int64_t row, rows, column, columns, k, depth;
    const char *b; /* its first panel, with the bytes to the next row and to the next panel */
    int64_t b_row, b_panel;
    /* Packed panels come from far away, so each tile fetches its share of the next block's. */
    const char *ahead;
    int64_t ahead_step;
    intptr_t residual_distance; /* 0 until the last block of the depth */
} block;

static int64_t block_depth(int64_t k, int64_t most)
{
    return k <= most ? k : cpu_round_up(cpu_ceil_div(k, cpu_ceil_div(k, most)), 8);
}

static int64_t panels_bytes(tn_dtype dtype, int64_t n, int64_t k)
{
    return cpu_min(cpu_min(k, MAX_DEPTH) * cpu_round_up(n * sum_size(dtype), 128), BLOCK_BYTES);
}

static int64_t strip_bytes(tn_dtype dtype, int64_t k)
{
    return STRIP_ROWS * uncrowded_row_bytes(cpu_min(k, MAX_DEPTH) * sum_size(dtype));
}

int64_t blocked_scratch_bytes(tn_dtype dtype, int64_t m, int64_t n, int64_t k)
{
    const int64_t pending = needs_widening(dtype) ? cpu_min(m, MAX_PENDING_ROWS) : 0;
    return panels_bytes(dtype, n, k) + strip_bytes(dtype, k) + pending * BLOCK_ROW_BYTES;
}

tn_status bias_widen(const tn_call *call, int32_t number, const char **bias)
{
    const tn_operand *input = call->input_count > number ? call->inputs[number] : NULL;
    char *sums = NULL;
    if (input) {
        const int64_t bytes = input->count * sum_size(input->dtype);
        const tn_status status = cpu_scratch(call, (size_t)(bytes + PANEL_BYTES), (void **)&sums);
        if (status != TN_OK) {
            return status;
        }
        span_widen(sums, tn_operand_data(input), input->dtype, input->strides[0], input->count);
        memset(sums + bytes, 0, PANEL_BYTES);
    }
    *bias = sums;
    return TN_OK;
}

#define EDGE_PIECE (PANEL_BYTES / 4)

/* Rows that are shorter than a panel's. They go in pieces of a constant size, which may overlap. */
static CPU_NOINLINE void copy_edge(char *to, int64_t to_row, const char *from, int64_t from_row,
                                   int64_t rows, int64_t bytes)
{
    for (; rows > 0; rows--, to += to_row, from += from_row) {
        if (bytes < EDGE_PIECE) {
            memcpy(to, from, (size_t)bytes);
            continue;
        }
        memcpy(to + bytes - EDGE_PIECE, from + bytes - EDGE_PIECE, EDGE_PIECE);
        for (int64_t at = 0; at < 3 * EDGE_PIECE && at + EDGE_PIECE < bytes; at += EDGE_PIECE) {
            memcpy(to + at, from + at, EDGE_PIECE);
        }
    }
}

/* A tile whose c ends before the panel does. */
static void multiply_edge(tile_fn kernel, tile t, int64_t bytes)
{
    _Alignas(64) char whole[TALL_TILE_ROWS][PANEL_BYTES];
    char *c = t.c;
    const int64_t c_row = t.c_row;
    if (t.start && t.start == c) {
        memset(whole, 0, sizeof whole);
        copy_edge(whole[0], PANEL_BYTES, c, c_row, t.rows, bytes);
        t.start = whole[0];
        t.start_row = PANEL_BYTES;
    }
    t.c = whole[0];
    t.c_row = PANEL_BYTES;
    kernel(&t);
    copy_edge(c, c_row, whole[0], PANEL_BYTES, t.rows, bytes);
}

static void spread_row_bias(char (*to)[PANEL_BYTES], const char *bias, int64_t size, int64_t rows)
{
    for (int64_t i = 0; i < rows; i++) {
        uint64_t pair = 0;
        memcpy(&pair, bias + i * size, 4);
        memcpy((char *)&pair + 4, bias + i * size + size - 4, 4);
        for (int64_t at = 0; at < PANEL_BYTES; at += 8) {
            memcpy(to[i] + at, &pair, 8);
        }
    }
}

/* It is asked for one panel at a time, so that it arrives while the sums are made. */
static void fetch_residual(const tile *t, intptr_t distance, int64_t bytes)
{
    for (int64_t i = 0; i < t->rows; i++) {
        for (int64_t at = 0; at < bytes; at += 64) {
            __builtin_prefetch(t->c + distance + i * t->c_row + at, 0, 2);
        }
    }
}

/* Takes the rows in `t`, from `row` on, across the block. */
static void cross_panels(const block *at, tile t, int64_t row)
{
    const blocked_product *job = at->job;
    const product *p = &job->p;
    const int64_t size = sum_size(p->dtype), bytes = at->columns * size;
    _Alignas(64) char row_bias[TALL_TILE_ROWS][PANEL_BYTES];
    int64_t start_step = PANEL_BYTES;
    if (at->k > 0) {
        t.start = t.c;
        t.start_row = t.c_row;
    } else if (job->column_bias) {
        t.start = job->column_bias + at->column * size;
    } else {
        start_step = 0;
        if (job->row_bias) {
            spread_row_bias(row_bias, job->row_bias + row * size, size, t.rows);
            t.start = row_bias[0];
            t.start_row = PANEL_BYTES;
        }
    }
    t.b = at->b;
    t.b_row = at->b_row;
    t.b_panel = at->b_panel;
    t.ahead = at->ahead;
    if (job->packed) {
        t.ahead_step = at->ahead_step;
        t.ahead += cpu_ceil_div(row - at->row, TALL_TILE_ROWS) * t.depth * t.ahead_step;
    }
    for (int64_t done = 0, panels; done < bytes; done += panels * PANEL_BYTES) {
        const int64_t left = bytes - done;
        panels = at->pair_kernel && left >= 2 * PANEL_BYTES ? 2 : 1;
        if (at->residual_distance) {
            fetch_residual(&t, at->residual_distance, panels * PANEL_BYTES);
        }
        if (panels == 2) {
            at->pair_kernel(&t);
        } else if (left >= PANEL_BYTES || needs_widening(p->dtype)) {
            at->kernel(&t);
        } else {
            multiply_edge(at->kernel, t, left);
        }
        t.b += panels * t.b_panel;
        t.ahead += panels * t.b_panel;
        t.c += panels * PANEL_BYTES;
        t.start = start_step ? t.start + panels * start_step : t.start;
    }
}

/* An epilogue is quicker on long rows, so narrow blocks wait for their neighbours. */
static void finish_strip(const block *at, const char *c, int64_t rows)
{
    const product *p = &at->job->p;
    const int64_t width = BLOCK_ROW_BYTES / sum_size(p->dtype);
    const int64_t waiting = at->job->packed ? at->column % width : 0;
    if (!at->job->packed || waiting + at->columns == width || at->column + at->columns == p->n) {
        cpu_block_done(at->job->call, c - waiting * cpu_dtype_size(p->dtype), rows,
                       waiting + at->columns, p->c_stride);
    }
}

/* Points a tile at rows of a that the kernel can read. */
static void get_rows(tile *t, const block *at, matrix a, int64_t rows)
{
    const product *p = &at->job->p;
    const bool in_bf16 = at->job->in_bf16, is_dense = a.column_stride == 1;
    const int64_t size = sum_size(p->dtype), stored = cpu_dtype_size(p->dtype);
    if (in_bf16 ? is_dense && p->dtype == TN_BF16
                : !needs_widening(p->dtype) && (is_dense || at->columns * size <= PANEL_BYTES)) {
        t->a = a.data;
        t->a_row = a.row_stride * stored;
        t->a_column = a.column_stride * stored;
        return;
    }
    t->a = at->strip;
    t->a_row = uncrowded_row_bytes(at->depth * size);
    t->a_column = size;
    if (!in_bf16 || !is_dense) {
        matrix_widen(at->strip, t->a_row / size, a, p->dtype, rows, at->depth);
        a = (matrix){at->strip, t->a_row / size, 1};
    }
    for (int64_t row = 0; in_bf16 && row < rows; row++) {
        bf16_round(at->strip + row * t->a_row, matrix_from(a, TN_F32, row, 0).data, at->depth);
    }
}

static void multiply_strip(const block *at, int64_t first, int64_t rows)
{
    const product *p = &at->job->p;
    const int64_t size = sum_size(p->dtype), stored = cpu_dtype_size(p->dtype);
    const bool narrow = needs_widening(p->dtype);
    char *c = (char *)p->c + (first * p->c_stride + at->column) * stored;
    tile t = {.depth = at->depth,
              .c = narrow ? at->pending + (first - at->row) * BLOCK_ROW_BYTES : c,
              .c_row = narrow ? BLOCK_ROW_BYTES : p->c_stride * size};
    get_rows(&t, at, matrix_from(p->a, p->dtype, first, at->k), rows);
    for (int64_t row = 0; row < rows; row += t.rows) {
        t.rows = at->job->packed || at->job->in_bf16 ? tall_tile_next_rows(rows - row)
                                                     : tile_next_rows(rows - row);
        cross_panels(at, t, first + row);
        if (narrow && at->k + at->depth == p->k) {
            matrix_narrow(c + row * p->c_stride * stored, p->c_stride, p->dtype, t.c,
                          t.c_row / size, t.rows, at->columns);
        }
        t.a += t.rows * t.a_row;
        t.c += t.rows * t.c_row;
    }
    if (cpu_has_epilogue(at->job->call) && at->k + at->depth == p->k) {
        finish_strip(at, c, rows);
    }
}

static void use_packed(block *at)
{
    const product *p = &at->job->p;
    const int64_t next_column = at->column + at->columns;
    at->b_row = packed_row_bytes(p->dtype);
    at->b_panel = p->k * at->b_row;
    at->b = packed_from(at->job->packed, p, at->column) + at->k * at->b_row;
    at->ahead_step = cpu_ceil_div(at->b_row, cpu_ceil_div(at->rows, TALL_TILE_ROWS));
    if (at->rows <= TALL_TILE_ROWS) {
        at->ahead = at->b + AHEAD_BYTES;
        at->ahead_step = AHEAD_BYTES ? at->ahead_step : 0;
    } else if (at->k + at->depth < p->k) {
        at->ahead = at->b + at->depth * at->b_row;
    } else {
        at->ahead = next_column < p->n ? packed_from(at->job->packed, p, next_column) : at->b;
    }
}

static bool reads_in_place(const product *p)
{
    const int64_t size = sum_size(p->dtype);
    return !needs_widening(dtype_of_b(p)) && p->b.column_stride == 1 &&
           p->n * size % PANEL_BYTES == 0 && p->n * size <= BLOCK_ROW_BYTES && p->k <= MAX_DEPTH &&
           p->b.row_stride * size * p->k <= IN_PLACE_BYTES;
}

static matrix block_of_b(const block *at)
{
    return matrix_from(at->job->p.b, dtype_of_b(&at->job->p), at->k, at->column);
}

static void get_bf16_panels(block *at)
{
    const blocked_product *job = at->job;
    const product *p = &job->p;
    const int64_t width = panel_columns(TN_F32), panels = cpu_ceil_div(at->columns, width);
    if (job->packed) {
        use_packed(at);
        if (p->dtype == TN_BF16) {
            return;
        }
        for (int64_t i = 0; i < panels; i++) {
            bf16_round(at->panels + i * at->depth * BF16_PANEL_BYTES, at->b + i * at->b_panel,
                       at->depth * width);
        }
    } else if (job->source) {
        job->source(job->context, at->panels, at->k, at->depth, at->column, at->columns);
        bf16_round(at->panels, at->panels, panels * at->depth * width);
    } else {
        bf16_panels_pack(at->panels, block_of_b(at), dtype_of_b(p), at->depth, at->columns);
    }
    at->b = at->ahead = at->panels;
    at->b_row = BF16_PANEL_BYTES;
    at->b_panel = at->depth * BF16_PANEL_BYTES;
    at->ahead_step = 0;
}

static void get_panels(block *at)
{
    const blocked_product *job = at->job;
    const product *p = &job->p;
    at->b = at->ahead = at->panels;
    at->b_row = PANEL_BYTES;
    at->b_panel = at->depth * PANEL_BYTES;
    if (job->source) {
        job->source(job->context, at->panels, at->k, at->depth, at->column, at->columns);
    } else if (job->packed) {
        use_packed(at);
    } else if (reads_in_place(p)) {
        at->b = at->ahead = p->b.data;
        at->b_row = p->b.row_stride * sum_size(p->dtype);
        at->b_panel = PANEL_BYTES;
    } else {
        panels_pack(at->panels, block_of_b(at), dtype_of_b(p), at->depth, at->columns);
    }
}

static void multiply_block(block *at)
{
    const product *p = &at->job->p;
    const bool finishes_c = at->k + at->depth == p->k && !needs_widening(p->dtype);
    at->residual_distance = finishes_c ? cpu_residual_distance(at->job->call) : 0;
    (at->job->in_bf16 ? get_bf16_panels : get_panels)(at);
    for (int64_t done = 0, rows; done < at->rows; done += rows) {
        rows = at->rows - done == STRIP_ROWS + 2 ? STRIP_ROWS - TILE_ROWS : STRIP_ROWS;
        rows = cpu_min(rows, at->rows - done);
        multiply_strip(at, at->row + done, rows);
    }
}

/* A shallow block may be wider in the same room, so that a tall a is read or transposed less often.
 * Such blocks are about equally wide. */
static int64_t unpacked_row_bytes(const product *p)
{
    const int64_t all = p->n * sum_size(p->dtype);
    if (all <= BLOCK_ROW_BYTES || 2 * p->k > MAX_DEPTH || p->m <= 4 * STRIP_ROWS) {
        return BLOCK_ROW_BYTES;
    }
    const int64_t most = BLOCK_BYTES / block_depth(p->k, MAX_DEPTH) / PANEL_BYTES * PANEL_BYTES;
    return cpu_round_up(cpu_ceil_div(all, cpu_ceil_div(all, most)), PANEL_BYTES);
}

/* A narrow block of packed panels is fetched shortly before its use. It makes a be read more often,
 * which costs little unless a is large or must be widened each time. */
static int64_t block_row_bytes(const blocked_product *job)
{
    if (job->source || job->in_bf16 || needs_widening(job->p.dtype)) {
        return BLOCK_ROW_BYTES;
    }
    if (!job->packed) {
        return unpacked_row_bytes(&job->p);
    }
    return (job->p.m <= 2 * STRIP_ROWS ? 2 : 4) * PANEL_BYTES;
}

void blocked_multiply(const blocked_product *job, char *scratch)
{
    const product *p = &job->p;
    /* Operands that are never widened have room for twice the depth. */
    const bool stays_bf16 =
        job->in_bf16 && p->dtype == TN_BF16 && !job->source && p->a.column_stride == 1;
    const int64_t max_depth = block_depth(p->k, stays_bf16 ? 2 * MAX_DEPTH : MAX_DEPTH);
    const int64_t max_rows = needs_widening(p->dtype) ? MAX_PENDING_ROWS : p->m;
    const int64_t max_columns = block_row_bytes(job) / sum_size(p->dtype);
    block at = {.job = job, .kernel = tile_kernel(p->dtype), .panels = scratch};
    if (job->in_bf16) {
        at.kernel = bf16_tile;
    } else if (job->packed) {
        at.kernel = tile_packed_kernel(p->dtype, 1);
        at.pair_kernel = p->m <= PAIR_ROWS ? tile_packed_kernel(p->dtype, 2) : NULL;
    }
    at.strip = at.panels + panels_bytes(p->dtype, p->n, p->k);
    at.pending = at.strip + strip_bytes(p->dtype, p->k);
    for (at.row = 0; at.row < p->m; at.row += max_rows) {
        at.rows = cpu_min(max_rows, p->m - at.row);
        for (at.column = 0; at.column < p->n; at.column += max_columns) {
            at.columns = cpu_min(max_columns, p->n - at.column);
            for (at.k = 0; at.k < p->k; at.k += max_depth) {
                at.depth = cpu_min(max_depth, p->k - at.k);
                multiply_block(&at);
            }
        }
    }
}
