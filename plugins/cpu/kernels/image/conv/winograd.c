/* 3 by 3 filters by Winograd's F(2x2, 3x3), in f32: a tile of 2 by 2 outputs takes 16 products per
 * channel where the direct method takes 36. Its only constants are halves, so it rounds far less
 * than the larger forms. It does mix a filter's taps, so an output's error follows the largest
 * input in its window, even one under a tap of zero.
 *
 * For each of the 16 points there is one matrix product, of [tiles, channels] and [channels,
 * filters]. The lanes hold filters, so none is wasted on an image of any size. */
#include <stdatomic.h>

#include "conv2d.h"
#include "kernels/simd/pairs.h"
#include "panels.h"
#include "sheet.h"
#include "winograd_tiles.h"

/* The tiles of a block. Fewer are taken if there are very many channels. */
#define MAX_TILES ((int64_t)64)

/* Channels whose filters are transposed together. */
#define CHANNEL_RUN ((int64_t)16)

/* Steps and sizes count vectors. */
typedef struct winograd_job {
    filter_panels
        panels; /* each [POINTS][depth][its filters]; first, so that it leads to the job */
    const sliding *conv;
    tile_grid grid;
    bool in_bf16;  /* the transforms are rounded, and each two channels make one term */
    int64_t depth; /* the terms of a product */
    int64_t panel_parts;
    int64_t filter_step, input_step, product_step; /* between points */
    int64_t input_row, staged;
    char *scratch;
    int64_t worker_bytes;
    atomic_bool not_finite;
} winograd_job;

/* One thread's block, and its scratch. */
typedef struct piece {
    winograd_job *job;
    int64_t group;
    tile_block block;
    vf32 *inputs, *products, *staged, *lines, *own_panel;
} piece;

CPU_INLINE void spread_taps(vf32 *to, int64_t step, vf32 a, vf32 b, vf32 c)
{
    to[0] = a;
    to[step] = (a + c + b) * 0.5F;
    to[2 * step] = (a + c - b) * 0.5F;
    to[3 * step] = c;
}

CPU_INLINE void transform_filter(vf32 *to, int64_t step, const vf32 *taps)
{
    vf32 rows[12];
#pragma GCC unroll 3
    for (int64_t x = 0; x < 3; x++) {
        spread_taps(rows + x, 3, taps[x], taps[3 + x], taps[6 + x]);
    }
#pragma GCC unroll 4
    for (int64_t y = 0; y < 4; y++) {
        spread_taps(to + 4 * y * step, step, rows[3 * y], rows[3 * y + 1], rows[3 * y + 2]);
    }
}

CPU_INLINE void transform_pair(vf32 *to, int64_t step, const vf32 *taps, bool has_second)
{
    vf32 first[POINTS], second[POINTS] = {{0}};
    transform_filter(first, 1, taps);
    if (has_second) {
        transform_filter(second, 1, taps + 9);
    }
    for (int64_t point = 0; point < POINTS; point++) {
        to[point * step] = (vf32)pairs_of_rounded(first[point], second[point]);
    }
}

static void transform_panel(const filter_panels *panels, int64_t group, int64_t panel, vf32 *to)
{
    const winograd_job *job = (const winograd_job *)panels;
    const sliding *conv = job->conv;
    const int64_t filters = filters_in(conv, panel), vectors = cpu_ceil_div(filters, VF32_LANES);
    const matrix weight = {conv->weight, 9 * conv->channels, 1};
    vf32 taps[9 * CHANNEL_RUN];
    for (int64_t j = 0; j < vectors; j++) {
        const int64_t first = group * conv->filters + panel * PANEL_FILTERS + j * VF32_LANES;
        const int64_t count = cpu_min(VF32_LANES, filters - j * VF32_LANES);
        if (count < VF32_LANES) {
            memset(taps, 0, sizeof taps);
        }
        for (int64_t channel = 0; channel < conv->channels; channel += CHANNEL_RUN) {
            const int64_t run = cpu_min(CHANNEL_RUN, conv->channels - channel);
            rows_to_lanes(taps, matrix_from(weight, conv->dtype, first, 9 * channel).data,
                          weight.row_stride, conv->dtype, count, 9 * run);
            for (int64_t i = 0; job->in_bf16 && i < run; i += 2) {
                transform_pair(to + (channel + i) / 2 * vectors + j, job->filter_step, taps + 9 * i,
                               i + 1 < run);
            }
            for (int64_t i = 0; !job->in_bf16 && i < run; i++) {
                transform_filter(to + (channel + i) * vectors + j, job->filter_step, taps + 9 * i);
            }
        }
    }
}

/* Turns a tile's products into its outputs, of which `rows` by `columns` are in the image. Returns
 * zeros if they are finite. */
CPU_INLINE vf32 transform_products(vf32 *to, int64_t pitch, int64_t rows, int64_t columns,
                                   const vf32 *m, int64_t step, vf32 bias)
{
    vf32 halves[2][4], check = {0};
#pragma GCC unroll 4
    for (int64_t x = 0; x < 4; x++) {
        const vf32 b = m[(4 + x) * step], c = m[(8 + x) * step];
        halves[0][x] = m[x * step] + b + c;
        halves[1][x] = b - c - m[(12 + x) * step];
    }
#pragma GCC unroll 2
    for (int64_t y = 0; y < 2; y++) {
        const vf32 left = halves[y][0] + halves[y][1] + halves[y][2] + bias;
        const vf32 right = halves[y][1] - halves[y][2] - halves[y][3] + bias;
        check = vf32_fma(left + right, (vf32){0}, check);
        if (y < rows) {
            to[y * pitch] = left;
        }
        if (y < rows && columns > 1) {
            to[y * pitch + 1] = right;
        }
    }
    return check;
}

/* Writes one image's part of the block for up to a vector of filters, whose products start at `m`
 * and lie `tile_step` apart. */
static void write_outputs(const piece *p, int64_t image, int64_t filter, int64_t filters,
                          const vf32 *m, int64_t tile_step)
{
    const sliding *conv = p->job->conv;
    const window *w = &conv->window;
    const tile_block *b = &p->block;
    const int64_t height = cpu_min(2 * b->rows, w->y.out - 2 * b->row);
    const int64_t width = cpu_min(2 * b->columns, w->x.out - 2 * b->column);
    const int64_t step = p->job->product_step;
    const vf32 bias = conv->bias ? load_words(conv->bias + 4 * filter, filters) : (vf32){0};
    vf32 check = {0};
    for (int64_t y = 0; y < height; y += 2) {
        for (int64_t x = 0; x < width; x += 2, m += tile_step) {
            check += transform_products(p->staged + y * width + x, width, height - y, width - x, m,
                                        step, bias);
        }
    }
    if (vi32_any(vf32_is_nan(check))) {
        p->job->not_finite = true;
    }
    deliver_pixels(conv,
                   &(pixel_block){(float *)p->staged, VF32_LANES, image, filter, filters,
                                  2 * b->row, 2 * b->column, height, width},
                   (float *)p->lines);
}

static void convolve_panel(const piece *p, int64_t panel)
{
    const winograd_job *job = p->job;
    const sliding *conv = job->conv;
    const int64_t filters = filters_in(conv, panel), vectors = cpu_ceil_div(filters, VF32_LANES);
    const vf32 *transformed = panels_get(&job->panels, p->group, panel, p->own_panel);
    for (int64_t point = 0; point < POINTS; point++, transformed += job->filter_step) {
        sheet_multiply(&(sheet){.terms = job->in_bf16 ? TERMS_PAIRS : TERMS_F32,
                                .rows = tiles_in(&p->block),
                                .depth = job->depth,
                                .columns = vectors * VF32_LANES,
                                .a = (char *)(p->inputs + point * job->input_step),
                                .a_row = job->input_row * VECTOR_BYTES,
                                .b = (const char *)transformed,
                                .b_ahead = (const char *)(transformed + job->filter_step),
                                .c = (char *)(p->products + point * job->product_step),
                                .c_row = vectors * VECTOR_BYTES});
    }
    const int64_t first = p->group * conv->filters + panel * PANEL_FILTERS;
    const int64_t per_image = p->block.rows * p->block.columns * vectors;
    for (int64_t n = 0; n < p->block.images * vectors; n++) {
        const int64_t i = n / vectors, j = n % vectors;
        write_outputs(p, p->block.image + i, first + j * VF32_LANES,
                      cpu_min(VF32_LANES, filters - j * VF32_LANES),
                      p->products + i * per_image + j, vectors);
    }
}

static void convolve_blocks(void *context, int64_t begin, int64_t end, int32_t worker)
{
    winograd_job *job = context;
    const sliding *conv = job->conv;
    piece p = {.job = job, .inputs = (vf32 *)(job->scratch + worker * job->worker_bytes)};
    p.products = p.inputs + POINTS * job->input_step;
    p.staged = p.products + POINTS * job->product_step;
    p.lines = p.staged + job->staged;
    p.own_panel = p.lines + job->staged;
    for (int64_t index = begin; index < end && !job->not_finite; index++) {
        const int64_t part = index / job->grid.blocks % job->panel_parts;
        p.group = index / job->grid.blocks / job->panel_parts;
        p.block = tile_block_at(&job->grid, index % job->grid.blocks);
        for (int64_t channel = 0; channel < conv->channels; channel += VF32_LANES) {
            const tile_points to = {(char *)p.inputs + channel * (job->in_bf16 ? 2 : 4),
                                    job->input_step * VECTOR_BYTES, job->input_row * VECTOR_BYTES,
                                    job->in_bf16};
            transform_inputs(conv, &p.block, p.group * conv->channels + channel,
                             cpu_min(VF32_LANES, conv->channels - channel), to, p.staged);
        }
        const int64_t last = part_start(job->panels.count, job->panel_parts, part + 1);
        for (int64_t panel = part_start(job->panels.count, job->panel_parts, part); panel < last;
             panel++) {
            convolve_panel(&p, panel);
        }
    }
}

tn_status convolve_by_winograd(const sliding *conv)
{
    if (!winograd_suits(conv)) {
        return TN_DECLINED;
    }
    const int64_t threads = cpu_pool_threads(cpu_pool_of(conv->call));
    /* Rounded transforms would not give the exact products that operands of bf16 must. */
    const bool in_bf16 = conv->dtype == TN_F32 && convolves_in_bf16(conv);
    const int64_t depth = in_bf16 ? cpu_ceil_div(conv->channels, 2) : conv->channels;
    const int64_t fitting = SCRATCH_BYTES / 2 / (4 * POINTS * depth);
    winograd_job job = {.conv = conv,
                        .grid =
                            tile_grid_of(conv, cpu_max(cpu_min(fitting, MAX_TILES), 16), threads),
                        .in_bf16 = in_bf16,
                        .depth = depth,
                        .panels = {.conv = conv,
                                   .name = "winograd",
                                   .count = cpu_ceil_div(conv->filters, PANEL_FILTERS),
                                   .make = transform_panel},
                        .filter_step = uncrowded(2 * depth),
                        .input_row = uncrowded(cpu_ceil_div(depth, VF32_LANES))};
    const int64_t blocks = conv->groups * job.grid.blocks;
    job.panel_parts = cpu_min(parts_for_threads(blocks, threads), job.panels.count);
    job.input_step = uncrowded(job.grid.most_tiles * job.input_row);
    job.product_step = uncrowded(2 * job.grid.most_tiles);
    job.staged = uncrowded(job.grid.staged_vectors + VF32_LANES);
    job.panels.bytes = POINTS * job.filter_step * VECTOR_BYTES;
    tn_status status =
        panels_prepare(&job.panels, job.grid.blocks, conv->batch * job.grid.down * job.grid.across);
    if (status == TN_OK) {
        const int64_t own_step = job.panels.all ? 0 : job.filter_step;
        job.worker_bytes =
            (POINTS * (job.input_step + job.product_step + own_step) + 2 * job.staged) *
            VECTOR_BYTES;
        status = sliding_for(conv, blocks * job.panel_parts, 1, convolve_blocks, &job,
                             job.worker_bytes, &job.scratch);
    }
    return status == TN_OK && job.not_finite ? TN_DECLINED : status;
}
