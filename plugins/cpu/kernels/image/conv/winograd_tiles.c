#include "winograd_tiles.h"

#include "conv2d.h"
#include "kernels/simd/pairs.h"
#include "panels.h"

/* With more, the transforms of a few tiles would not fit the scratch. */
#define MAX_CHANNELS ((int64_t)4096)

static bool fits(const window_axis *axis)
{
    return axis->taps == 3 && axis->stride == 1 && axis->dilation == 1;
}

/* The transforms pay only over enough channels, filters and tiles, few of them cut by an edge. */
bool winograd_suits(const sliding *conv)
{
    const window *w = &conv->window;
    const int64_t tiles = cpu_ceil_div(w->y.out, 2) * cpu_ceil_div(w->x.out, 2);
    return cpu_instance_of(conv->call)->winograd && fits(&w->y) && fits(&w->x) &&
           conv->dtype != TN_F64 && conv->channels >= 16 && conv->channels <= MAX_CHANNELS &&
           conv->filters >= 16 && conv->batch * tiles >= 16 && 25 * tiles <= 9 * window_outputs(w);
}

tile_grid tile_grid_of(const sliding *conv, int64_t most_tiles, int64_t threads)
{
    tile_grid g = {.images = conv->batch,
                   .down = cpu_ceil_div(conv->window.y.out, 2),
                   .across = cpu_ceil_div(conv->window.x.out, 2),
                   .image_parts = conv->batch,
                   .row_parts = 1};
    /* Two rows or more share most of their inputs. */
    g.column_parts = cpu_ceil_div(g.across, most_tiles / cpu_min(g.down, 2));
    const int64_t columns = cpu_ceil_div(g.across, g.column_parts);
    if (g.column_parts == 1 && g.down * columns <= most_tiles) {
        const int64_t least = cpu_ceil_div(g.images, most_tiles / (g.down * columns));
        g.image_parts = parts_evened(least, g.images, conv->groups, threads);
    } else {
        const int64_t others = g.images * g.column_parts * conv->groups;
        g.row_parts =
            parts_evened(cpu_ceil_div(g.down, most_tiles / columns), g.down, others, threads);
    }
    const int64_t rows = cpu_ceil_div(g.down, g.row_parts);
    g.blocks = g.image_parts * g.row_parts * g.column_parts;
    g.most_tiles = cpu_ceil_div(g.images, g.image_parts) * rows * columns;
    g.staged_vectors = (2 * rows + 2) * (2 * columns + 2);
    return g;
}

tile_block tile_block_at(const tile_grid *g, int64_t index)
{
    const int64_t x = index % g->column_parts, y = index / g->column_parts % g->row_parts;
    const int64_t z = index / g->column_parts / g->row_parts;
    tile_block b = {.image = part_start(g->images, g->image_parts, z),
                    .row = part_start(g->down, g->row_parts, y),
                    .column = part_start(g->across, g->column_parts, x)};
    b.images = part_start(g->images, g->image_parts, z + 1) - b.image;
    b.rows = part_start(g->down, g->row_parts, y + 1) - b.row;
    b.columns = part_start(g->across, g->column_parts, x + 1) - b.column;
    return b;
}

CPU_INLINE void clear(vf32 *to, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        __asm__("" : "+r"(i)); /* or the loop becomes a call to memset, which is slower */
        to[i] = (vf32){0};
    }
}

/* Some planes of each image of a batch, at most a vector of them. */
typedef struct tile_planes {
    const char *data;
    tn_dtype dtype;
    int64_t first, count, per_image;
    int64_t height, width;
} tile_planes;

/* Copies a rectangle of one image to `to`, a vector for each pixel, with zeros outside the image.
 */
static void stage_pixels(vf32 *to, const tile_planes *p, int64_t image, int64_t top, int64_t rows,
                         int64_t left, int64_t columns)
{
    const int64_t first = cpu_min(cpu_max(-left, 0), columns), area = p->height * p->width;
    const int64_t end = cpu_max(cpu_min(p->width - left, columns), first);
    const matrix planes =
        matrix_from((matrix){p->data, 1, area}, p->dtype, 0, image * p->per_image + p->first);
    for (int64_t y = top; y < top + rows; y++, to += columns) {
        const bool inside = y >= 0 && y < p->height && first < end;
        if (inside && p->count == VF32_LANES) {
            clear(to, first);
            clear(to + end, columns - end);
        } else {
            clear(to, columns);
        }
        if (inside) {
            const matrix row = matrix_from(planes, p->dtype, y * p->width + left + first, 0);
            rows_to_lanes(to + first, row.data, area, p->dtype, p->count, end - first);
        }
    }
}

CPU_INLINE void mix_inputs(vf32 *to, int64_t step, vf32 a, vf32 b, vf32 c, vf32 d)
{
    to[0] = a - c;
    to[step] = b + c;
    to[2 * step] = c - b;
    to[3 * step] = b - d;
}

CPU_INLINE void transform_tile(bool in_bf16, char *to, int64_t step, const vf32 *corner,
                               int64_t pitch)
{
    vf32 rows[POINTS];
#pragma GCC unroll 4
    for (int64_t x = 0; x < 4; x++) {
        const vf32 *d = corner + x;
        mix_inputs(rows + x, 4, d[0], d[pitch], d[2 * pitch], d[3 * pitch]);
    }
#pragma GCC unroll 4
    for (int64_t y = 0; y < 4; y++) {
        const vf32 *row = rows + 4 * y;
        vf32 points[4];
        mix_inputs(points, 1, row[0], row[1], row[2], row[3]);
#pragma GCC unroll 4
        for (int64_t x = 0; x < 4; x++, to += step) {
            if (in_bf16) {
                store_rounded((uint16_t *)to, points[x]);
            } else {
                *(vf32 *)to = points[x];
            }
        }
    }
}

void transform_inputs(const sliding *conv, const tile_block *block, int64_t channel, int64_t count,
                      tile_points to, vf32 *staged)
{
    const window *w = &conv->window;
    const tile_planes planes = {conv->x, conv->dtype, channel, count, conv->groups * conv->channels,
                                w->y.in, w->x.in};
    const int64_t rows = block->rows, columns = block->columns, pitch = 2 * columns + 2;
    for (int64_t image = block->image; image < block->image + block->images; image++) {
        stage_pixels(staged, &planes, image, 2 * block->row - w->y.padding, 2 * rows + 2,
                     2 * block->column - w->x.padding, pitch);
        for (int64_t y = 0; y < rows; y++) {
            for (int64_t x = 0; x < columns; x++, to.first += to.tile_step) {
                const vf32 *corner = staged + 2 * (y * pitch + x);
                if (VECTOR_BYTES == 64 && to.in_bf16) {
                    transform_tile(true, to.first, to.point_step, corner, pitch);
                } else {
                    transform_tile(false, to.first, to.point_step, corner, pitch);
                }
            }
        }
    }
}

CPU_INLINE void spread_gradients(vf32 *to, int64_t step, vf32 a, vf32 b)
{
    to[0] = a;
    to[step] = a + b;
    to[2 * step] = a - b;
    to[3 * step] = -b;
}

void transform_gradients(const sliding *conv, const tile_block *block, int64_t filter,
                         int64_t count, tile_points to, vf32 *staged)
{
    const window *w = &conv->window;
    const tile_planes planes = {conv->out, conv->dtype, filter, count, conv->groups * conv->filters,
                                w->y.out,  w->x.out};
    const int64_t pitch = 2 * block->columns, step = to.point_step / VECTOR_BYTES;
    for (int64_t image = block->image; image < block->image + block->images; image++) {
        stage_pixels(staged, &planes, image, 2 * block->row, 2 * block->rows, 2 * block->column,
                     pitch);
        for (const vf32 *row = staged; row < staged + 2 * block->rows * pitch; row += 2 * pitch) {
            for (int64_t x = 0; x < pitch; x += 2, to.first += to.tile_step) {
                vf32 rows[8];
                spread_gradients(rows, 2, row[x], row[pitch + x]);
                spread_gradients(rows + 1, 2, row[x + 1], row[pitch + x + 1]);
#pragma GCC unroll 4
                for (int64_t y = 0; y < 4; y++) {
                    spread_gradients((vf32 *)to.first + 4 * y * step, step, rows[2 * y],
                                     rows[2 * y + 1]);
                }
            }
        }
    }
}
