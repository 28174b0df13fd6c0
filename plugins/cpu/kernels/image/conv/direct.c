/* A convolution as a product of the filters, which are read where they lie, and the patches. A
 * block of patches is gathered to stay in the second-level cache, and each few filters then cross
 * it. */

#include "conv2d.h"
#include "kernels/copy/copy.h"
#include "kernels/product/bf16_tile.h"
#include "kernels/product/sums.h"
#include "patches.h"
#include "sheet.h"

#define MAX_DEPTH ((int64_t)576)
#define BLOCK_BYTES ((int64_t)7 * VECTOR_BYTES << 10)
/* A block has at most so many vectors of columns, unless more fit the first-level cache. */
#define MAX_VECTORS ((int64_t)768 / VECTOR_BYTES)

/* With less depth than this, storing the results takes long enough to be worth fetching them. */
#define SHALLOW ((int64_t)128)

/* Filters that cross the block before their results are handed on. */
#define STRIP_ROWS ((int64_t)4 * SHEET_ROWS)

/* Filters whose sums may wait in scratch between the blocks of the depth. */
#define MAX_PENDING_ROWS ((int64_t)64 * SHEET_ROWS)

/* The columns of a product are those of one image, or of the whole batch if images are small. */
typedef struct direct_job {
    sliding conv;
    sheet_terms terms;
    int64_t depth, block_depth;
    int64_t products, columns; /* for each group, and of each product */
    int64_t loose;             /* its last columns, which are too few to be worth a vector */
    int64_t vectors;           /* of its other columns */
    int64_t column_parts, filter_parts;
    bool fetches_pixels;
    bool staged; /* results go through scratch */
    int64_t panels_bytes, loose_bytes, strip_bytes, pending_pitch, worker_bytes;
    char *scratch;
} direct_job;

/* One thread's piece of a product, and the block of the depth that it is at. */
typedef struct piece {
    const direct_job *job;
    patch_block block; /* without the loose columns */
    int64_t loose, filter, filters;
    char *panels, *loose_columns, *strip, *pending;
} piece;

/* The terms that so many rows of the patches make. */
static int64_t terms_in(const direct_job *job, int64_t rows)
{
    return job->terms == TERMS_PAIRS ? cpu_ceil_div(rows, 2) : rows;
}

static void gather_vector(const direct_job *job, patch_block block, char *to, int64_t row_bytes)
{
    (job->terms == TERMS_PAIRS ? patches_gather_pairs : patches_gather)(&job->conv, block, to,
                                                                        row_bytes);
}

static void gather_block(const piece *p)
{
    const tn_dtype dtype = p->job->conv.dtype;
    const int64_t lanes = sum_lanes(sum_dtype(dtype)), depth = terms_in(p->job, p->block.rows);
    const int64_t end = p->block.column + p->block.columns;
    patch_block part = p->block;
    if (p->loose) {
        const int64_t pitch = cpu_round_up(depth, lanes);
        gather_vector(p->job, (patch_block){part.group, part.row, part.rows, end, p->loose},
                      p->panels, VECTOR_BYTES);
        memset(p->panels + depth * VECTOR_BYTES, 0, (size_t)((pitch - depth) * VECTOR_BYTES));
        cpu_copy_matrix(p->loose_columns, pitch, p->panels, 1, lanes, p->loose, pitch,
                        sum_size(dtype));
    }
    const int64_t copied =
        p->job->terms == TERMS_PAIRS ? 0 : patches_copy(&p->job->conv, part, p->panels);
    char *panel = p->panels + copied * depth * VECTOR_BYTES;
    part.column += copied * lanes;
    for (int64_t left = cpu_ceil_div(part.columns, lanes) - copied, width; left > 0;
         left -= width) {
        width = panel_vectors(left);
        for (int64_t i = 0; i < width; i++, part.column += lanes) {
            part.columns = cpu_min(lanes, end - part.column);
            gather_vector(p->job, part, panel + i * VECTOR_BYTES, width * VECTOR_BYTES);
        }
        panel += depth * width * VECTOR_BYTES;
    }
}

/* Whether a block's filters are terms as they lie. */
static bool reads_in_place(const direct_job *job, int64_t rows)
{
    return job->terms == TERMS_PAIRS ? job->conv.dtype == TN_BF16 && rows % 2 == 0
                                     : !needs_widening(job->conv.dtype);
}

/* Makes terms of the sheet's filters, in the piece's strip. */
static void convert_filters(const piece *p, sheet *s)
{
    const tn_dtype dtype = p->job->conv.dtype;
    const int64_t row_bytes = uncrowded_row_bytes(s->depth * 4), count = p->block.rows;
    for (int64_t i = 0; i < s->rows; i++) {
        const char *from = s->a + i * s->a_row;
        char *to = p->strip + i * row_bytes;
        if (s->terms != TERMS_PAIRS) {
            span_widen(to, from, dtype, 1, count);
            continue;
        }
        memset(to + 4 * (s->depth - 1), 0, 4);
        if (dtype == TN_BF16) {
            memcpy(to, from, (size_t)(2 * count));
        } else {
            bf16_round(to, from, count);
        }
    }
    s->a = p->strip;
    s->a_row = row_bytes;
    s->a_ahead = 0;
}

/* Where the output has a filter's result for a column. */
static int64_t offset_of(const sliding *conv, int64_t filter, int64_t column)
{
    const int64_t area = window_outputs(&conv->window);
    return (column / area * conv->groups * conv->filters + filter) * area + column % area;
}

static void deliver_strip(const piece *p, const sheet *s, int64_t filter)
{
    const sliding *conv = &p->job->conv;
    const int64_t area = window_outputs(&conv->window), columns = p->block.columns + p->loose;
    for (int64_t done = 0, count; done < columns; done += count) {
        const int64_t column = p->block.column + done;
        count = cpu_min(columns - done, area - column % area);
        deliver(conv, offset_of(conv, filter, column), s->c + done * sum_size(conv->dtype),
                p->job->pending_pitch, s->rows, count);
    }
}

/* Filters that stay in the cache need no fetching. So in a pointwise convolution the first of them
 * fetch the pixels of the next block instead. They stop at the last channel, since fetching from
 * a page that is not mapped is very slow. */
static void fetch_next_pixels(const piece *p, int64_t first, sheet *s)
{
    const sliding *conv = &p->job->conv;
    const int64_t size = cpu_dtype_size(conv->dtype), area = window_inputs(&conv->window);
    const int64_t channel = first / SHEET_ROWS * (s->depth / STRETCH);
    const int64_t next = p->block.column + p->block.columns + p->loose;
    const int64_t end = channel + cpu_ceil_div(s->rows, SHEET_ROWS) * (s->depth / STRETCH);
    if (p->job->fetches_pixels && end <= conv->channels && next < conv->batch * area) {
        const int64_t plane =
            (next / area * conv->groups + p->block.group) * conv->channels + channel;
        s->b_ahead = conv->x + (plane * area + next % area) * size;
        s->ahead_row = area * size;
        s->ahead_bytes = p->block.columns * size;
    }
}

/* Filters usually fetch the next few. If they lie a multiple of half a page apart, those would
 * drive them out of a first-level cache of 8 ways, so each fetches further along its own row. */
static int64_t filters_ahead(int64_t row_bytes)
{
    return VECTOR_BYTES == 32 && row_bytes % 2048 == 0 ? 128 : SHEET_ROWS * row_bytes;
}

static void multiply_strip(const piece *p, int64_t first, int64_t rows)
{
    const direct_job *job = p->job;
    const sliding *conv = &job->conv;
    const int64_t size = sum_size(conv->dtype), stored = cpu_dtype_size(conv->dtype);
    const int64_t filter = p->block.group * conv->filters + p->filter + first, k = p->block.row;
    const bool is_last = k + p->block.rows == job->depth;
    sheet s = {.terms = job->terms,
               .rows = rows,
               .depth = terms_in(job, p->block.rows),
               .columns = p->block.columns,
               .a = conv->weight + (filter * job->depth + k) * stored,
               .a_row = job->depth * stored,
               .a_ahead = filters_ahead(job->depth * stored),
               .b = p->panels,
               .add = k > 0,
               .bias = conv->bias && k == 0 ? conv->bias + filter * size : NULL};
    if (!reads_in_place(job, p->block.rows)) {
        convert_filters(p, &s);
    }
    if (job->staged) {
        s.c_row = job->pending_pitch * size;
        s.c = p->pending + (job->block_depth < job->depth ? first * s.c_row : 0);
    } else {
        s.c_row = window_outputs(&conv->window) * size;
        s.c = conv->out + offset_of(conv, filter, p->block.column) * size;
        s.c_is_far = s.depth < SHALLOW;
        s.residual_distance = is_last ? cpu_residual_distance(conv->call) : 0;
        s.finish = is_last ? cpu_finish_of(conv->call) : NULL;
    }
    fetch_next_pixels(p, first, &s);
    sheet_multiply(&s);
    if (p->loose) {
        sheet rest = s;
        rest.columns = p->loose;
        rest.b = p->loose_columns;
        rest.c += s.columns * size;
        sheet_multiply_columns(&rest);
    }
    if (is_last && job->staged) {
        deliver_strip(p, &s, filter);
    } else if (is_last && !s.finish) {
        cpu_block_done(conv->call, s.c, rows, s.columns + p->loose, s.c_row / size);
    }
}

static int64_t filter_start(const direct_job *job, int64_t part)
{
    const int64_t tiles = cpu_ceil_div(job->conv.filters, SHEET_ROWS);
    return cpu_min(part_start(tiles, job->filter_parts, part) * SHEET_ROWS, job->conv.filters);
}

static piece piece_at(const direct_job *job, int64_t index, char *scratch)
{
    const int64_t lanes = sum_lanes(sum_dtype(job->conv.dtype));
    const int64_t part = index % job->column_parts, rest = index / job->column_parts;
    const int64_t filter_part = rest % job->filter_parts, number = rest / job->filter_parts;
    const int64_t first = part_start(job->vectors, job->column_parts, part) * lanes;
    const int64_t end = part_start(job->vectors, job->column_parts, part + 1) * lanes;
    piece p = {.job = job,
               .block = {.group = number % job->conv.groups,
                         .column = number / job->conv.groups * job->columns + first,
                         .columns = cpu_min(end, job->columns) - first},
               .loose = part == job->column_parts - 1 ? job->loose : 0,
               .filter = filter_start(job, filter_part),
               .panels = scratch};
    p.filters = filter_start(job, filter_part + 1) - p.filter;
    p.loose_columns = p.panels + job->panels_bytes;
    p.strip = p.loose_columns + job->loose_bytes;
    p.pending = p.strip + job->strip_bytes;
    return p;
}

static void convolve_pieces(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const direct_job *job = context;
    for (int64_t index = begin; index < end; index++) {
        piece p = piece_at(job, index, job->scratch + worker * job->worker_bytes);
        /* Loose columns want the filters that the vectors have just brought into the cache. */
        const int64_t strip_rows = p.loose && !job->staged ? SHEET_ROWS : STRIP_ROWS;
        for (; p.block.row < job->depth; p.block.row += job->block_depth) {
            p.block.rows = cpu_min(job->block_depth, job->depth - p.block.row);
            gather_block(&p);
            for (int64_t first = 0; first < p.filters; first += strip_rows) {
                multiply_strip(&p, first, cpu_min(strip_rows, p.filters - first));
            }
        }
    }
}

/* In halves of a cycle for each filter, a vector costs the depth. A loose column costs its share of
 * that, and the adding up of its lanes. */
static void choose_columns(direct_job *job)
{
    const sliding *conv = &job->conv;
    const int64_t lanes = sum_lanes(sum_dtype(conv->dtype)), area = window_outputs(&conv->window);
    const bool joins = conv->batch > 1 && area < (int64_t)4 * SHEET_VECTORS * lanes &&
                       area % (SHEET_VECTORS * lanes) != 0;
    job->products = joins ? 1 : conv->batch;
    job->columns = joins ? conv->batch * area : area;
    job->staged = joins || needs_widening(conv->dtype);
    const int64_t rest = job->columns % lanes;
    const int64_t terms = terms_in(job, job->block_depth);
    job->loose = rest * (2 * terms / lanes + 12) < terms ? rest : 0;
    job->vectors = cpu_ceil_div(job->columns - job->loose, lanes);
}

/* About the cycles that the slowest thread takes for each row of the patches. Each piece gathers
 * its own columns, and reads its own filters. */
static double cost_of(const direct_job *job, int64_t column_parts, int64_t filter_parts,
                      int64_t threads)
{
    const int64_t count = job->products * job->conv.groups * column_parts * filter_parts;
    const double vectors = (double)cpu_max(job->vectors, 1) / (double)column_parts;
    const int64_t tiles = cpu_ceil_div(cpu_ceil_div(job->conv.filters, SHEET_ROWS), filter_parts);
    const double filters = (double)(tiles * SHEET_ROWS);
    const double widest = count <= threads ? ceil(vectors) : vectors;
    return (double)cpu_ceil_div(count, threads) *
           (fmax(widest, 2) * filters / 2 + 4 * widest + filters / 8);
}

static void choose_parts(direct_job *job, int64_t threads)
{
    const int64_t fitting = BLOCK_BYTES / VECTOR_BYTES / terms_in(job, job->block_depth);
    const int64_t least_columns = cpu_ceil_div(
        cpu_max(job->vectors, 1), cpu_min(fitting, cpu_max(MAX_VECTORS, fitting / 32)));
    const bool pends = job->staged && job->block_depth < job->depth;
    const int64_t least_filters = pends ? cpu_ceil_div(job->conv.filters, MAX_PENDING_ROWS) : 1;
    const int64_t tiles = cpu_ceil_div(job->conv.filters, SHEET_ROWS);
    double best = INFINITY;
    for (int64_t down = least_filters; down < least_filters + threads && down <= tiles; down++) {
        const int64_t others = job->products * job->conv.groups * down;
        const int64_t rounds = cpu_ceil_div(others * least_columns, threads);
        const int64_t filled = cpu_max(rounds * threads / others, least_columns);
        const int64_t across = cpu_min(filled, cpu_max(job->vectors, 1));
        const double cost = cost_of(job, across, down, threads);
        if (cost < best) {
            best = cost;
            job->column_parts = across;
            job->filter_parts = down;
        }
    }
}

static void measure_scratch(direct_job *job)
{
    const int64_t size = sum_size(job->conv.dtype),
                  depth = cpu_round_up(terms_in(job, job->block_depth), 16);
    const int64_t vectors = cpu_ceil_div(job->vectors, job->column_parts);
    const int64_t filters = filter_start(job, 1) + SHEET_ROWS;
    job->panels_bytes = cpu_max(vectors, 1) * depth * VECTOR_BYTES;
    job->loose_bytes = job->loose * depth * size;
    if (needs_widening(job->conv.dtype) || job->terms == TERMS_PAIRS) {
        job->strip_bytes = STRIP_ROWS * uncrowded_row_bytes(depth * size);
    }
    job->pending_pitch = uncrowded_row_bytes((vectors + 2) * VECTOR_BYTES) / size;
    const int64_t pending = job->block_depth < job->depth ? filters : STRIP_ROWS;
    job->worker_bytes = job->panels_bytes + job->loose_bytes + job->strip_bytes +
                        (job->staged ? pending * job->pending_pitch * size : 0);
}

tn_status convolve_directly(const sliding *conv)
{
    direct_job job = {.conv = patches_simplified(conv),
                      .terms = convolves_in_bf16(conv) ? TERMS_PAIRS : sheet_terms_of(conv->dtype),
                      .depth = conv->channels * window_taps(&conv->window),
                      .column_parts = 1,
                      .filter_parts = 1};
    job.block_depth = patches_block_rows(&job.conv, MAX_DEPTH * (job.terms == TERMS_PAIRS ? 2 : 1));
    choose_columns(&job);
    const double work = (double)(job.products * conv->groups * conv->filters) *
                        (double)(job.vectors + 1) * (double)job.depth;
    const int64_t threads = cpu_pool_threads(cpu_pool_of(conv->call));
    const int64_t sharers = (int64_t)fmin((double)threads, 1 + work / 16000);
    choose_parts(&job, sharers);
    measure_scratch(&job);
    job.fetches_pixels =
        job.conv.window.y.in == 1 && window_taps(&job.conv.window) == 1 &&
        window_inputs(&job.conv.window) == job.columns && job.depth == job.block_depth &&
        4 * job.depth * conv->filters <= BLOCK_BYTES && job.products * job.column_parts > threads;
    const int64_t count = job.products * conv->groups * job.column_parts * job.filter_parts;
    return sliding_for(conv, count, sharers > 1 ? 1 : count, convolve_pieces, &job,
                       job.worker_bytes, &job.scratch);
}
