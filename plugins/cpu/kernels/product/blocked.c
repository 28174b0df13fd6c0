/* A block of b is packed to stay in the second-level cache. Each few rows of a then stay in the
 * first while they cross all of its panels, so c is walked along its rows. */
#include "blocked.h"

#include <string.h>

#define MAX_DEPTH ((int64_t)384)
#define BLOCK_ROW_BYTES ((int64_t)512)

/* Rows of a narrow c whose sums wait in scratch between blocks of b. */
#define MAX_PENDING_ROWS ((int64_t)768)

/* Widened together, which is a whole number of tiles and of transposed blocks. */
#define STRIP_ROWS ((int64_t)24)

/* A b this small is read where it lies. */
#define IN_PLACE_BYTES ((int64_t)16 << 10)

typedef struct block {
    const blocked_product *job;
    tile_fn kernel;
    char *panels, *strip, *pending; /* scratch */
    int64_t row, rows, column, columns, k, depth;
    bool b_in_place;
} block;

static int64_t block_depth(int64_t k)
{
    return k <= MAX_DEPTH ? k : cpu_round_up(cpu_ceil_div(k, cpu_ceil_div(k, MAX_DEPTH)), 8);
}

static int64_t panels_bytes(tn_dtype dtype, int64_t n, int64_t k)
{
    return cpu_min(k, MAX_DEPTH) * cpu_min(cpu_round_up(n * sum_size(dtype), 128), BLOCK_ROW_BYTES);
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
        const tn_status status =
            cpu_host->scratch(call, (size_t)(bytes + PANEL_BYTES), (void **)&sums);
        if (status != TN_OK) {
            return status;
        }
        span_widen(sums, tn_operand_data(input), input->dtype, input->strides[0], input->count);
        memset(sums + bytes, 0, PANEL_BYTES);
    }
    *bias = sums;
    return TN_OK;
}

/* A tile whose c ends before the panel does. */
static void multiply_edge(tile_fn kernel, tile t, int64_t bytes)
{
    _Alignas(64) char whole[TILE_ROWS][PANEL_BYTES];
    char *c = t.c;
    const int64_t c_row = t.c_row;
    if (t.start && t.start == c) {
        memset(whole, 0, sizeof whole);
        for (int64_t i = 0; i < t.rows; i++) {
            memcpy(whole[i], c + i * c_row, (size_t)bytes);
        }
        t.start = whole[0];
        t.start_row = PANEL_BYTES;
    }
    t.c = whole[0];
    t.c_row = PANEL_BYTES;
    kernel(&t);
    for (int64_t i = 0; i < t.rows; i++) {
        memcpy(c + i * c_row, whole[i], (size_t)bytes);
    }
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

/* Takes the rows in `t`, from `row` on, across the block. */
static void cross_panels(const block *at, tile t, int64_t row)
{
    const blocked_product *job = at->job;
    const product *p = &job->p;
    const int64_t size = sum_size(p->dtype), bytes = at->columns * size;
    _Alignas(64) char row_bias[TILE_ROWS][PANEL_BYTES];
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
    t.b = at->b_in_place ? p->b.data : at->panels;
    t.b_row = at->b_in_place ? p->b.row_stride * size : PANEL_BYTES;
    const int64_t b_step = at->b_in_place ? PANEL_BYTES : at->depth * PANEL_BYTES;
    for (int64_t done = 0; done < bytes; done += PANEL_BYTES) {
        if (bytes - done >= PANEL_BYTES || needs_widening(p->dtype)) {
            at->kernel(&t);
        } else {
            multiply_edge(at->kernel, t, bytes - done);
        }
        t.b += b_step;
        t.c += PANEL_BYTES;
        t.start = start_step ? t.start + start_step : t.start;
    }
}

static void multiply_strip(const block *at, int64_t first, int64_t rows)
{
    const product *p = &at->job->p;
    const int64_t size = sum_size(p->dtype), stored = cpu_dtype_size(p->dtype);
    const bool narrow = needs_widening(p->dtype);
    const matrix a = matrix_from(p->a, p->dtype, first, at->k);
    char *c = (char *)p->c + (first * p->c_stride + at->column) * stored;
    tile t = {.depth = at->depth,
              .a = a.data,
              .a_row = a.row_stride * size,
              .a_column = a.column_stride * size,
              .c = narrow ? at->pending + (first - at->row) * BLOCK_ROW_BYTES : c,
              .c_row = narrow ? BLOCK_ROW_BYTES : p->c_stride * size};
    if (narrow || (a.column_stride != 1 && at->columns * size > PANEL_BYTES)) {
        t.a = at->strip;
        t.a_row = uncrowded_row_bytes(at->depth * size);
        t.a_column = size;
        matrix_widen(at->strip, t.a_row / size, a, p->dtype, rows, at->depth);
    }
    for (int64_t row = 0; row < rows; row += t.rows) {
        t.rows = tile_next_rows(rows - row);
        cross_panels(at, t, first + row);
        if (narrow && at->k + at->depth == p->k) {
            matrix_narrow(c + row * p->c_stride * stored, p->c_stride, p->dtype, t.c,
                          t.c_row / size, t.rows, at->columns);
        }
        t.a += t.rows * t.a_row;
        t.c += t.rows * t.c_row;
    }
}

static void multiply_block(const block *at)
{
    const blocked_product *job = at->job;
    if (job->source) {
        job->source(job->context, at->panels, at->k, at->depth, at->column, at->columns);
    } else if (!at->b_in_place) {
        panels_pack(at->panels, matrix_from(job->p.b, job->p.dtype, at->k, at->column),
                    job->p.dtype, at->depth, at->columns);
    }
    for (int64_t done = 0, rows; done < at->rows; done += rows) {
        rows = at->rows - done == STRIP_ROWS + 2 ? STRIP_ROWS - TILE_ROWS : STRIP_ROWS;
        rows = cpu_min(rows, at->rows - done);
        multiply_strip(at, at->row + done, rows);
    }
}

void blocked_multiply(const blocked_product *job, char *scratch)
{
    const product *p = &job->p;
    const int64_t size = sum_size(p->dtype), max_depth = block_depth(p->k);
    const int64_t max_rows = needs_widening(p->dtype) ? MAX_PENDING_ROWS : p->m;
    const int64_t max_columns = BLOCK_ROW_BYTES / size;
    block at = {.job = job, .kernel = tile_kernel(p->dtype), .panels = scratch};
    at.strip = at.panels + panels_bytes(p->dtype, p->n, p->k);
    at.pending = at.strip + strip_bytes(p->dtype, p->k);
    at.b_in_place = !job->source && !needs_widening(p->dtype) && p->b.column_stride == 1 &&
                    p->n * size % PANEL_BYTES == 0 && p->n <= max_columns && p->k <= MAX_DEPTH &&
                    p->b.row_stride * size * p->k <= IN_PLACE_BYTES;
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
