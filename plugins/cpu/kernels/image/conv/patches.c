/* The pixels of a vector of columns lie at the same distances from each other under every tap and
 * in every channel. So a *recipe* is made once: a few loads, a permutation, and the lanes that each
 * load supplies. A tap only moves the loads, and takes out the lanes that fall in the padding. */
#include "patches.h"

#include "kernels/product/sums.h"
#include "kernels/simd/pairs.h"
#include "sheet.h"

/* How far along a plane the next columns' pixels are fetched. */
#define AHEAD_BYTES ((int64_t)128)

/* Offsets count elements of x, and are those of channel 0 and of tap 0, wherever that falls. */
typedef struct recipe {
    vi32 y, x;  /* where each lane's window starts */
    vi32 picks; /* each lane's word in its load */
    vi32 lanes[VF32_LANES];
    int64_t offsets[VF32_LANES];
    int64_t loads, lowest, highest;
} recipe;

typedef struct output {
    int64_t image, y, x;
} output;

static output output_at(const window *w, int64_t column)
{
    const int64_t row = column / w->x.out;
    return (output){row / w->y.out, row % w->y.out, column % w->x.out};
}

static void advance(const window *w, output *at, int64_t columns)
{
    at->x += columns;
    if (at->x == w->x.out) {
        *at = at->y + 1 == w->y.out ? (output){at->image + 1, 0, 0}
                                    : (output){at->image, at->y + 1, 0};
    }
}

static int64_t first_plane(const sliding *conv, int64_t image, int64_t group)
{
    return (image * conv->groups + group) * conv->channels;
}

/* Whether a position along the axis fits a lane, with room to spare. */
static bool is_modest(const window_axis *axis)
{
    const int64_t most = INT32_MAX / 64;
    return axis->in < most && axis->stride < most && axis->padding < most &&
           axis->padding > -most && axis->dilation < most && axis->taps * axis->dilation < most &&
           axis->out < most && axis->out * axis->stride < most;
}

static void make_recipe(recipe *r, const sliding *conv, const patch_block *block)
{
    const window *w = &conv->window;
    const int wide = conv->dtype == TN_F64;
    const int64_t width = VF32_LANES >> wide, stride = w->x.stride;
    const int64_t per_load = stride == 1 ? width : (int32_t)(width - 1) / (int32_t)stride + 1;
    const vi32 lane = vi32_iota() >> wide;
    output at = output_at(w, block->column);
    r->y = r->x = r->picks = (vi32){0};
    r->loads = 0;
    for (int64_t first = 0, count; first < block->columns; first += count) {
        count = cpu_min(cpu_min(block->columns - first, w->x.out - at.x), per_load);
        const int64_t y = window_source(&w->y, at.y, 0), x = window_source(&w->x, at.x, 0);
        const vi32 taken = (lane >= (int32_t)first) & (lane < (int32_t)(first + count));
        const vi32 along = (lane - (int32_t)first) * (int32_t)stride;
        /* With a stride of 1 a load lines up with the lanes, and the next row may continue it. */
        const int64_t offset = (first_plane(conv, at.image, block->group) * w->y.in + y) * w->x.in +
                               x - (stride == 1 ? first : 0);
        r->y |= taken & (int32_t)y;
        r->x |= taken & (along + (int32_t)x);
        r->picks |= taken & ((stride == 1 ? lane : along) * (wide + 1) + (vi32_iota() & wide));
        if (r->loads > 0 && r->offsets[r->loads - 1] == offset) {
            r->lanes[r->loads - 1] |= taken;
        } else {
            r->lowest = r->loads ? cpu_min(r->lowest, offset) : offset;
            r->highest = r->loads ? cpu_max(r->highest, offset) : offset;
            r->lanes[r->loads] = taken;
            r->offsets[r->loads++] = offset;
        }
        advance(w, &at, count);
    }
    /* No tap brings the lanes after the last column into the image. */
    r->y |= (lane >= (int32_t)block->columns) & INT32_MIN;
}

static void copy_element(char *to, const char *from, int64_t size)
{
    if (size == 4) {
        memcpy(to, from, 4);
    } else if (size == 2) {
        memcpy(to, from, 2);
    } else {
        memcpy(to, from, 8);
    }
}

/* Rows [first, end), one element at a time: for any geometry, and touching no other memory. */
static void gather_slowly(const sliding *conv, const patch_block *block, int64_t first, int64_t end,
                          char *to, int64_t row_bytes)
{
    if (first == end) {
        return;
    }
    const window *w = &conv->window;
    const int64_t stored = cpu_dtype_size(conv->dtype), taps = window_taps(w);
    const output start = output_at(w, block->column);
    for (int64_t row = first; row < end; row++, to += row_bytes) {
        const int64_t channel = row / taps, down = row % taps / w->x.taps, across = row % w->x.taps;
        char elements[VECTOR_BYTES] = {0};
        output at = start;
        for (int64_t lane = 0; lane < block->columns; lane++, advance(w, &at, 1)) {
            const int64_t y = window_source(&w->y, at.y, down);
            const int64_t x = window_source(&w->x, at.x, across);
            if (y >= 0 && y < w->y.in && x >= 0 && x < w->x.in) {
                const int64_t plane = first_plane(conv, at.image, block->group) + channel;
                const char *from = conv->x + ((plane * w->y.in + y) * w->x.in + x) * stored;
                copy_element(elements + lane * stored, from, stored);
            }
        }
        vf32_store((float *)to, sums_load(conv->dtype, elements));
    }
}

/* A recipe's loads for one tap: where they are in bytes, and the lanes that they supply. */
typedef struct tap_loads {
    vi32 lanes[VF32_LANES], picks;
    int64_t offsets[VF32_LANES], count;
} tap_loads;

CPU_INLINE void follow(tn_dtype stored, bool permutes, const tap_loads *loads, vi32 inside,
                       const char *from, int64_t step, char *to, int64_t to_step, int64_t count)
{
    for (; count > 0; count--, from += step, to += to_step) {
        vi32 row = {0};
        for (int64_t j = 0; j < loads->count; j++) {
            const vi32 loaded = (vi32)sums_load(stored, from + loads->offsets[j]);
            const vi32 picked = permutes ? permute_words(loaded, loads->picks) : loaded;
            row = j == 0 ? picked : vi32_select(loads->lanes[j], picked, row);
        }
        __builtin_prefetch(from + loads->offsets[0] + AHEAD_BYTES * (1 + permutes), 0, 2);
        vf32_store((float *)to, (vf32)(row & inside));
    }
}

/* Gathers whole channels, all of whose loads lie within x. `count` is 0 where the number of loads
 * is no constant. */
CPU_INLINE void gather(tn_dtype stored, bool permutes, int64_t count, const window *given,
                       const recipe *r, const char *plane, int64_t channels, char *to,
                       int64_t row_bytes)
{
    const window w = *given;
    const int64_t size = cpu_dtype_size(stored), step = window_inputs(&w) * size;
    const int64_t to_step = window_taps(&w) * row_bytes;
    tap_loads loads;
    loads.picks = r->picks;
    loads.count = count ? count : r->loads;
    for (int64_t j = 0; j < loads.count; j++) {
        loads.lanes[j] = r->lanes[j];
        loads.offsets[j] = r->offsets[j] * size;
    }
    vi32 y = r->y;
    for (int64_t down = 0; down < w.y.taps; down++, y += (int32_t)w.y.dilation) {
        const vi32 row_inside = (vu32)y < (uint32_t)w.y.in;
        const char *from = plane + down * w.y.dilation * w.x.in * size;
        vi32 x = r->x;
        for (int64_t across = 0; across < w.x.taps; across++, x += (int32_t)w.x.dilation) {
            const vi32 inside = row_inside & ((vu32)x < (uint32_t)w.x.in);
            follow(stored, permutes, &loads, inside, from, step, to, to_step, channels);
            from += w.x.dilation * size;
            to += row_bytes;
        }
    }
}

CPU_INLINE void gather_stored(tn_dtype stored, const window *w, const recipe *r, const char *plane,
                              int64_t channels, char *to, int64_t row_bytes)
{
    if (w->x.stride == 1 && r->loads == 1) {
        gather(stored, false, 1, w, r, plane, channels, to, row_bytes);
    } else if (w->x.stride == 1) {
        gather(stored, false, 0, w, r, plane, channels, to, row_bytes);
    } else if (r->loads == 2) {
        gather(stored, true, 2, w, r, plane, channels, to, row_bytes);
    } else if (r->loads == 3) {
        gather(stored, true, 3, w, r, plane, channels, to, row_bytes);
    } else {
        gather(stored, true, 0, w, r, plane, channels, to, row_bytes);
    }
}

static void gather_channels(const sliding *conv, const recipe *r, int64_t first, int64_t channels,
                            char *to, int64_t row_bytes)
{
    const window *w = &conv->window;
    const char *plane = conv->x + first * window_inputs(w) * cpu_dtype_size(conv->dtype);
    if (conv->dtype == TN_F32) {
        gather_stored(TN_F32, w, r, plane, channels, to, row_bytes);
    } else if (conv->dtype == TN_BF16) {
        gather_stored(TN_BF16, w, r, plane, channels, to, row_bytes);
    } else if (conv->dtype == TN_F16) {
        gather_stored(TN_F16, w, r, plane, channels, to, row_bytes);
    } else {
        gather_stored(TN_F64, w, r, plane, channels, to, row_bytes);
    }
}

/* The rows that are no whole channel's, or whose loads would leave x, go the slow way. */
void patches_gather(const sliding *conv, patch_block block, char *to, int64_t row_bytes)
{
    const window *w = &conv->window;
    const int64_t taps = window_taps(w), area = window_inputs(w), last = block.row + block.rows;
    int64_t first = cpu_ceil_div(block.row, taps), end = last / taps;
    if (first < end && is_modest(&w->y) && is_modest(&w->x)) {
        recipe r;
        make_recipe(&r, conv, &block);
        const int64_t reach = (w->y.taps - 1) * w->y.dilation * w->x.in +
                              (w->x.taps - 1) * w->x.dilation + VF32_LANES;
        while (first < end && r.lowest + first * area < 0) {
            first++;
        }
        while (first < end && r.highest + (end - 1) * area + reach > sliding_count(conv)) {
            end--;
        }
        if (first < end) {
            gather_slowly(conv, &block, block.row, first * taps, to, row_bytes);
            gather_channels(conv, &r, first, end - first,
                            to + (first * taps - block.row) * row_bytes, row_bytes);
            gather_slowly(conv, &block, end * taps, last, to + (end * taps - block.row) * row_bytes,
                          row_bytes);
            return;
        }
    }
    gather_slowly(conv, &block, block.row, last, to, row_bytes);
}

/* A few whole channels at a time go through the first-level cache. */
void patches_gather_pairs(const sliding *conv, patch_block block, char *to, int64_t row_bytes)
{
    enum { MOST_ROWS = 200 };
    vf32 rows[MOST_ROWS];
    const int64_t taps = window_taps(&conv->window), end = block.row + block.rows;
    const int64_t step = 2 * taps <= MOST_ROWS ? MOST_ROWS - MOST_ROWS % (2 * taps) : MOST_ROWS;
    for (; block.row < end; block.row += step) {
        block.rows = cpu_min(step, end - block.row);
        patches_gather(conv, block, (char *)rows, VECTOR_BYTES);
        if (block.rows % 2 != 0) {
            rows[block.rows] = (vf32){0};
        }
        for (int64_t i = 0; i < block.rows; i += 2, to += row_bytes) {
            *(vu32 *)to = conv->dtype == TN_BF16 ? pairs_of_exact(rows[i], rows[i + 1])
                                                 : pairs_of_rounded(rows[i], rows[i + 1]);
        }
    }
}

/* Whole channels, and if it can be, whole vectors of terms too. */
int64_t patches_block_rows(const sliding *conv, int64_t most)
{
    const int64_t taps = window_taps(&conv->window), rows = conv->channels * taps;
    int64_t unit = taps <= most ? taps : 1;
    while (unit % 16 != 0 && 4 * unit <= most) {
        unit *= 2;
    }
    const int64_t units = cpu_ceil_div(rows, unit);
    return rows <= most ? rows : unit * cpu_ceil_div(units, cpu_ceil_div(units, most / unit));
}

static bool is_pointwise(const window_axis *axis)
{
    return axis->taps == 1 && axis->stride == 1 && axis->padding == 0 && axis->in == axis->out;
}

/* Rows of the patches that are runs of the image. The next is that of the next tap, or else that of
 * the next channel. */
typedef struct image_runs {
    const char *plane; /* where the first tap's run starts, in the first row's channel */
    int64_t tap, taps, tap_bytes, plane_bytes;
} image_runs;

/* Reads each channel once, from end to end. */
CPU_INLINE void copy_panels(tn_dtype stored, char *to, image_runs runs, int64_t rows,
                            int64_t panels)
{
    const int64_t step = sum_lanes(sum_dtype(stored)) * cpu_dtype_size(stored);
    const int64_t width = (int64_t)SHEET_VECTORS * VECTOR_BYTES;
    const int64_t ahead = cpu_ceil_div(8, runs.taps) * runs.plane_bytes;
    for (int64_t row = 0, taps; row < rows; row += taps, runs.plane += runs.plane_bytes) {
        taps = cpu_min(runs.taps - runs.tap, rows - row);
        for (int64_t i = 0; i < panels; i++) {
            const char *from = runs.plane + runs.tap * runs.tap_bytes + i * SHEET_VECTORS * step;
            char *line = to + (i * rows + row) * width;
#pragma GCC unroll 3
            for (int64_t j = 0; j < SHEET_VECTORS; j++) {
                __builtin_prefetch(from + j * step + ahead, 0, 2);
            }
            for (int64_t tap = 0; tap < taps; tap++, from += runs.tap_bytes, line += width) {
#pragma GCC unroll 3
                for (int64_t j = 0; j < SHEET_VECTORS; j++) {
                    vf32_store((float *)(line + j * VECTOR_BYTES),
                               sums_load(stored, from + j * step));
                }
            }
        }
        runs.tap = 0;
    }
}

/* The window as one along a line, if each of its taps meets consecutive pixels of a plane. */
static bool as_line(const window *w, window_axis *line)
{
    const int64_t area = window_inputs(w);
    *line = is_pointwise(&w->x) ? (window_axis){area, area, 1, 1, 0, 1} : w->x;
    return is_pointwise(&w->y) && (is_pointwise(&w->x) || (w->y.in == 1 && w->x.stride == 1));
}

int64_t patches_copy(const sliding *conv, patch_block block, char *panels)
{
    window_axis line;
    if (!as_line(&conv->window, &line)) {
        return 0;
    }
    const int64_t first = block.column % line.out, last = first + block.columns - 1;
    const int64_t pixel = window_source(&line, first, 0);
    if (last >= line.out || pixel < 0 || window_source(&line, last, line.taps - 1) >= line.in) {
        return 0;
    }
    const int64_t size = cpu_dtype_size(conv->dtype), lanes = sum_lanes(sum_dtype(conv->dtype));
    int64_t count = block.columns / lanes / SHEET_VECTORS;
    if (count > 0 && panel_vectors(cpu_ceil_div(block.columns, lanes) -
                                   (count - 1) * SHEET_VECTORS) < SHEET_VECTORS) {
        count--;
    }
    const int64_t plane =
        first_plane(conv, block.column / line.out, block.group) + block.row / line.taps;
    const image_runs runs = {conv->x + (plane * line.in + pixel) * size, block.row % line.taps,
                             line.taps, line.dilation * size, line.in * size};
    if (conv->dtype == TN_F16) {
        copy_panels(TN_F16, panels, runs, block.rows, count);
    } else if (conv->dtype == TN_BF16) {
        copy_panels(TN_BF16, panels, runs, block.rows, count);
    } else {
        copy_panels(TN_F32, panels, runs, block.rows, count);
    }
    return count * SHEET_VECTORS;
}

/* A window that covers its image makes each pixel a channel of its own. */
static bool is_whole(const window_axis *axis)
{
    return axis->taps == axis->in && axis->dilation == 1 && axis->padding == 0 && axis->out == 1;
}

sliding patches_simplified(const sliding *conv)
{
    const window *w = &conv->window;
    const window_axis single = {1, 1, 1, 1, 0, 1};
    const int64_t area = window_inputs(w);
    const window_axis row = {area, area, 1, 1, 0, 1};
    sliding simple = *conv;
    if (is_pointwise(&w->y) && is_pointwise(&w->x) && is_modest(&row)) {
        simple.window = (window){single, row};
    } else if (is_whole(&w->y) && is_whole(&w->x)) {
        simple.window = (window){single, single};
        simple.channels *= area;
    }
    return simple;
}
