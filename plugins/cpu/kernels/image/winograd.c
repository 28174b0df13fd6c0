/* 3 by 3 filters by Winograd's F(2x2, 3x3), in f32: a tile of 2 by 2 outputs takes 16 products per
 * channel where the direct method takes 36. Its only constants are halves, so it rounds far less
 * than the larger forms. It does mix a filter's taps, so an output's error follows the largest
 * input in its window, even one under a tap of zero.
 *
 * Each vector lane has one tile. The 16 *points* of the transformed tiles are 16 independent matrix
 * products over the channels. */
#include <stdatomic.h>

#include "conv2d.h"
#include "kernels/product/sums.h"
#include "kernels/product/tile.h"

#define POINTS ((int64_t)16)
#define TILES (2 * VF32_LANES) /* of one panel */

/* Filters whose products are held at a time. */
#define FILTER_BLOCK ((int64_t)72)

/* The transformed filters may take SCRATCH_BYTES for each thread, and always this much. A larger
 * weight is taken in slices, for each of which the image is transformed again. */
#define SLICE_BYTES ((int64_t)16 << 20)

/* Over more tiles, transforming the filters is too small a part of a call to be worth keeping. */
#define MAX_TILES_TO_KEEP ((int64_t)4096)

/* Tiles are numbered as they lie in the padded copy, so the last of each row is not an output's. */
typedef struct winograd_job {
    const convolution *conv;
    padded_layout layout;               /* for a window of 4 by 4 inputs to a tile */
    int64_t panels, band_panels, bands; /* of one group, which is padded band by band */
    int64_t slice_length;
    int64_t first_filter, end_filter;              /* the slice, among the filters of all groups */
    int64_t first_group, groups;                   /* those that have filters in the slice */
    float *filters;                                /* [POINTS][the slice's filters][channels] */
    int64_t filter_step, input_step, product_step; /* between points, in floats or vectors */
    char *scratch;
    int64_t worker_bytes;
    atomic_bool not_finite;
} winograd_job;

CPU_INLINE void spread_taps(vf32 *to, int64_t step, vf32 a, vf32 b, vf32 c)
{
    to[0] = a;
    to[step] = (a + c + b) * 0.5F;
    to[2 * step] = (a + c - b) * 0.5F;
    to[3 * step] = c;
}

/* [begin, end) counts vectors of 3 by 3 filters. */
static void transform_filters(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const winograd_job *job = context;
    const tn_operand *weight = job->conv->weight;
    const int64_t channels = job->conv->channels;
    const int64_t count = (job->end_filter - job->first_filter) * channels;
    const matrix taps = matrix_from((matrix){tn_operand_data(weight), 1, 9}, weight->dtype, 0,
                                    job->first_filter * channels);
    for (int64_t first = begin * VF32_LANES; first < end * VF32_LANES; first += VF32_LANES) {
        vf32 g[9] = {{0}}, rows[12], points[POINTS];
        matrix_widen(g, VF32_LANES, matrix_from(taps, weight->dtype, 0, first), weight->dtype, 9,
                     cpu_min(VF32_LANES, count - first));
        for (int64_t x = 0; x < 3; x++) {
            spread_taps(rows + x, 3, g[x], g[3 + x], g[6 + x]);
        }
        for (int64_t y = 0; y < 4; y++) {
            spread_taps(points + 4 * y, 1, rows[3 * y], rows[3 * y + 1], rows[3 * y + 2]);
        }
        for (int64_t point = 0; point < POINTS; point++) {
            vf32_store(job->filters + point * job->filter_step + first, points[point]);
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

/* Fills inputs[point][channel], each a row of a panel. Even and odd positions lie apart in the
 * copy. */
static void transform_inputs(const winograd_job *job, vf32 *inputs, const char *padded)
{
    const padded_layout *s = &job->layout;
    const int64_t right = s->taps[1], down = s->taps[4], below = s->taps[8];
    const int64_t step = job->input_step, channels = job->conv->channels, plane = s->plane_bytes;
    for (int64_t i = 0; i < 2 * channels; i++) {
        const char *corner = padded + i / 2 * plane + i % 2 * VECTOR_BYTES;
        vf32 rows[POINTS];
#pragma GCC unroll 4
        for (int64_t x = 0; x < 4; x++) {
            const char *d = corner + x % 2 * right + x / 2 * 4;
            mix_inputs(rows + x, 4, sums_load(TN_F32, d), sums_load(TN_F32, d + down),
                       sums_load(TN_F32, d + below), sums_load(TN_F32, d + below + down));
        }
#pragma GCC unroll 4
        for (int64_t y = 0; y < 4; y++) {
            const vf32 *row = rows + 4 * y;
            mix_inputs(inputs + 4 * y * step + i, step, row[0], row[1], row[2], row[3]);
        }
    }
}

/* Turns one filter's products into the upper and the lower outputs of its tiles. Returns zeros if
 * they are finite. */
CPU_INLINE vf32 transform_products(float lines[2][2 * TILES], const vf32 *m, int64_t step,
                                   float bias)
{
    vf32 check = {0};
    for (int64_t half = 0; half < 2; half++, m++) {
        vf32 rows[2][4];
        for (int64_t x = 0; x < 4; x++) {
            const vf32 b = m[(4 + x) * step], c = m[(8 + x) * step];
            rows[0][x] = m[x * step] + b + c;
            rows[1][x] = b - c - m[(12 + x) * step];
        }
        for (int64_t y = 0; y < 2; y++) {
            const vf32 left = rows[y][0] + rows[y][1] + rows[y][2] + bias;
            const vf32 right = rows[y][1] - rows[y][2] - rows[y][3] + bias;
            check = vf32_fma(left + right, (vf32){0}, check);
            vf32_store(lines[y] + half * TILES, vf32_interleave(left, right, 0));
            vf32_store(lines[y] + half * TILES + VF32_LANES, vf32_interleave(left, right, 1));
        }
    }
    return check;
}

/* Writes the tiles from number `first` on, for `count` planes from `plane` on. */
static void write_tiles(const winograd_job *job, float (*lines)[2][2 * TILES], int64_t plane,
                        int64_t count, int64_t first)
{
    const tn_operand *out = job->conv->out;
    const int64_t height = out->dims[2], width = out->dims[3], size = cpu_dtype_size(out->dtype);
    const int64_t across = job->layout.x.length;
    int64_t y = first / across * 2, x = first % across * 2;
    for (int64_t done = 0; done < 2 * TILES && y < height; done += 2 * across - x, y += 2, x = 0) {
        const int64_t run = cpu_min(2 * TILES - done, width - x);
        for (int64_t row = 0; run > 0 && row < cpu_min(2, height - y); row++) {
            const int64_t offset = (plane * height + y + row) * width + x;
            matrix_narrow((char *)tn_operand_data(out) + offset * size, height * width, out->dtype,
                          (char *)(lines[0][row] + done), 4 * TILES, count, run);
        }
    }
}

static void convolve_panel(winograd_job *job, int64_t group, int64_t first_tile, vf32 *inputs)
{
    const convolution *conv = job->conv;
    const int64_t group_filter = group % conv->groups * conv->filters;
    vf32 *products = inputs + POINTS * job->input_step;
    float(*lines)[2][2 * TILES] = (void *)(products + POINTS * job->product_step);
    vf32 check = {0};
    const int64_t skipped = job->first_filter - group_filter;
    const int64_t end = cpu_min(conv->filters, job->end_filter - group_filter);
    for (int64_t first = cpu_max(skipped, 0); first < end; first += FILTER_BLOCK) {
        const int64_t count = cpu_min(FILTER_BLOCK, end - first);
        const float *filters = job->filters + (first - skipped) * conv->channels;
        for (int64_t point = 0; point < POINTS; point++) {
            panel_multiply(TN_F32, (char *)(products + point * job->product_step), false,
                           (matrix){filters + point * job->filter_step, conv->channels, 1},
                           (char *)(inputs + point * job->input_step), count, conv->channels);
        }
        for (int64_t i = 0; i < count; i++) {
            const float bias = conv->bias ? ((float *)conv->bias)[group_filter + first + i] : 0;
            check += transform_products(lines[i], products + 2 * i, job->product_step, bias);
        }
        write_tiles(job, lines, group * conv->filters + first, count, first_tile);
    }
    if (vi32_any(vf32_is_nan(check))) {
        job->not_finite = true;
    }
}

/* Tells the epilogue of the slice's outputs for tiles [first, end). It takes whole rows together.
 */
static void finish_tiles(const winograd_job *job, int64_t group, int64_t first, int64_t end)
{
    const convolution *conv = job->conv;
    const tn_operand *out = conv->out;
    const int64_t height = out->dims[2], width = out->dims[3], across = job->layout.x.length;
    const int64_t group_filter = group % conv->groups * conv->filters;
    const int64_t skipped = cpu_max(job->first_filter - group_filter, 0);
    const int64_t planes = cpu_min(conv->filters, job->end_filter - group_filter) - skipped;
    const int64_t start = (group * conv->filters + skipped) * height * width;
    for (int64_t y = first / across * 2; y < height && y / 2 * across < end;) {
        const int64_t row_first = y / 2 * across, x = 2 * cpu_max(first - row_first, 0);
        const int64_t run = cpu_min(width, 2 * (end - row_first)) - x;
        const int64_t rows = run == width ? cpu_max(1, cpu_min(height, end / across * 2) - y) : 1;
        if (run > 0) {
            const int64_t offset = (start + y * width + x) * cpu_dtype_size(out->dtype);
            cpu_block_done(conv->call, (char *)tn_operand_data(out) + offset, planes, rows * run,
                           height * width);
        }
        y += rows;
    }
}

static void convolve_bands(void *context, int64_t begin, int64_t end, int32_t worker)
{
    winograd_job *job = context;
    const padded_layout *s = &job->layout;
    const int64_t channels = job->conv->channels;
    char *padded = job->scratch + worker * job->worker_bytes;
    vf32 *inputs = (vf32 *)(padded + padded_bytes(s, channels));
    for (int64_t index = begin; index < end && !job->not_finite; index++) {
        const int64_t image = index / job->bands / job->groups;
        const int64_t group =
            image * job->conv->groups + job->first_group + index / job->bands % job->groups;
        const int64_t first = index % job->bands * job->band_panels;
        const int64_t row = first * TILES / s->x.length;
        pad_planes(s, padded, group * channels, channels, row, 0);
        const int64_t last = cpu_min(first + job->band_panels, job->panels);
        for (int64_t panel = first; panel < last; panel++) {
            transform_inputs(job, inputs, padded + panel * TILES * 4 - row * s->row_bytes);
            convolve_panel(job, group, panel * TILES, inputs);
        }
        if (cpu_has_epilogue(job->conv->call)) {
            finish_tiles(job, group, first * TILES, last * TILES);
        }
    }
}

static bool fits(const window_axis *axis)
{
    return axis->taps == 3 && axis->stride == 1 && axis->dilation == 1;
}

static window_axis tiles_along(window_axis axis)
{
    return (window_axis){axis.in, cpu_ceil_div(axis.out, 2), 4, 2, axis.padding, 1};
}

static tn_status plan_bands(const tn_call *call, winograd_job *job, window tiles)
{
    const convolution *conv = job->conv;
    const int64_t across = tiles.x.out + 1, groups = conv->x->dims[0] * conv->groups;
    const int64_t rows = cpu_max(3, BAND_BYTES / (16 * across * conv->channels));
    const int64_t threads = cpu_pool_threads(cpu_pool_of(call));
    job->bands = cpu_max(cpu_ceil_div(tiles.y.out, rows), cpu_ceil_div(2 * threads, groups));
    job->band_panels = cpu_ceil_div(job->panels, job->bands);
    job->bands = cpu_ceil_div(job->panels, job->band_panels);
    const int64_t spanned = cpu_ceil_div(job->band_panels * TILES - 1, across) + 1;
    return padded_plan(call, tiles, cpu_min(spanned, tiles.y.out), &job->layout);
}

/* How many filters a slice has. */
static int64_t slice_length(const tn_call *call, const convolution *conv)
{
    const int64_t threads = cpu_pool_threads(cpu_pool_of(call)), filters = conv->weight->dims[0];
    const int64_t floats = cpu_max(SLICE_BYTES, threads * SCRATCH_BYTES) / 4;
    const int64_t most = cpu_max(floats / POINTS / conv->channels, FILTER_BLOCK);
    return cpu_ceil_div(filters, cpu_ceil_div(filters, most));
}

static int64_t slice_count(const winograd_job *job)
{
    return cpu_ceil_div(job->conv->weight->dims[0], job->slice_length);
}

static size_t slice_bytes(const winograd_job *job)
{
    return (size_t)(POINTS * job->filter_step) * sizeof(float);
}

/* `kept` is NULL, or has the transformed filters of all slices. */
static void choose_slice(winograd_job *job, int64_t slice, float *kept)
{
    const convolution *conv = job->conv;
    job->first_filter = slice * job->slice_length;
    job->end_filter = cpu_min(job->first_filter + job->slice_length, conv->weight->dims[0]);
    job->first_group = job->first_filter / conv->filters;
    job->groups = cpu_ceil_div(job->end_filter, conv->filters) - job->first_group;
    job->filters = kept ? kept + slice * POINTS * job->filter_step : job->filters;
}

static void transform_slice(cpu_pool *pool, winograd_job *job)
{
    const int64_t count = (job->end_filter - job->first_filter) * job->conv->channels;
    cpu_parallel_for(pool, cpu_ceil_div(count, VF32_LANES), 64, transform_filters, job);
}

static tn_status transform_all(const tn_call *call, const tn_attachment *wanted, void *buffer)
{
    winograd_job *job = wanted->context;
    for (int64_t slice = 0; slice < slice_count(job); slice++) {
        choose_slice(job, slice, buffer);
        transform_slice(cpu_pool_of(call), job);
    }
    return TN_OK;
}

/* The layout follows from the weight's shape and the pool's size, so the key need not say it. */
static tn_status attach_filters(const tn_call *call, winograd_job *job, float **kept)
{
    const bool pays = job->conv->x->dims[0] * job->panels * TILES <= MAX_TILES_TO_KEEP;
    const tn_attachment wanted = {.size = sizeof wanted,
                                  .replaces_source = true,
                                  .source = job->conv->weight,
                                  .key = "winograd",
                                  .key_bytes = sizeof "winograd",
                                  .bytes = (size_t)slice_count(job) * slice_bytes(job),
                                  .fill = pays ? transform_all : NULL,
                                  .context = job};
    return cpu_attach(call, &wanted, (void **)kept);
}

tn_status convolve_by_winograd(const tn_call *call, const convolution *conv)
{
    const window *w = &conv->window;
    const window tiles = {tiles_along(w->y), tiles_along(w->x)};
    winograd_job job = {.conv = conv,
                        .panels = cpu_ceil_div(tiles.y.out * (tiles.x.out + 1) - 1, TILES)};
    /* The transforms pay only over enough channels, filters and tiles. */
    if (!fits(&w->y) || !fits(&w->x) || conv->x->dtype == TN_F64 || conv->channels < 16 ||
        conv->filters < 16 || conv->x->dims[0] * job.panels * TILES < 96 ||
        5 * job.panels * TILES > 2 * w->y.out * w->x.out) {
        return TN_DECLINED;
    }
    job.slice_length = slice_length(call, conv);
    /* Odd steps keep the points in different cache sets. */
    const int64_t vectors = cpu_ceil_div(job.slice_length * conv->channels, VF32_LANES);
    job.filter_step = uncrowded_row_bytes(vectors * VECTOR_BYTES) / 4;
    job.input_step = 2 * (conv->channels | 1);
    job.product_step = 2 * (FILTER_BLOCK | 1);
    float *kept = NULL;
    tn_status status = plan_bands(call, &job, tiles);
    if (status == TN_OK) {
        status = attach_filters(call, &job, &kept);
    }
    if (status == TN_OK && !kept) {
        status = cpu_scratch(call, slice_bytes(&job), (void **)&job.filters);
    }
    if (status == TN_OK) {
        job.worker_bytes =
            padded_bytes(&job.layout, conv->channels) +
            (POINTS * (job.input_step + job.product_step) + 8 * FILTER_BLOCK) * VECTOR_BYTES;
        status = scratch_per_worker(call, conv->x->dims[0] * conv->groups * job.bands, 1,
                                    job.worker_bytes, &job.scratch);
    }
    for (int64_t slice = 0; status == TN_OK && slice < slice_count(&job); slice++) {
        choose_slice(&job, slice, kept);
        if (!kept) {
            transform_slice(cpu_pool_of(call), &job);
        }
        cpu_parallel_for(cpu_pool_of(call), conv->x->dims[0] * job.groups * job.bands, 1,
                         convolve_bands, &job);
    }
    return status == TN_OK && job.not_finite ? TN_DECLINED : status;
}
