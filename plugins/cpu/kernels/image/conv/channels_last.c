/* A convolution without patches. A band of the image is copied with its channels last and with its
 * padding, so that one row of a window is a dense run. A row of outputs is then a product of those
 * runs, as they lie, and a panel of filters. */
#include "conv2d.h"
#include "panels.h"
#include "sheet.h"

/* About the most that a band takes, and that its results do for one panel. */
#define BAND_BYTES ((int64_t)480 << 10)
#define RESULT_BYTES ((int64_t)14 << 10)

/* A larger panel is taken a row of taps at a time, and a much larger one not at all. */
#define WHOLE_PANEL_BYTES ((int64_t)128 << 10)
#define MAX_PANEL_BYTES (SCRATCH_BYTES / 2)

/* A panel is [rows of taps][columns of taps][channels][filters], after one vector that is zeros if
 * all of that is finite. */
typedef struct bands_job {
    filter_panels panels;
    int64_t run, row_floats; /* the terms of a row of taps, and the length of a copied row */
    int64_t bands, panel_parts;
    int64_t band_bytes, result_bytes, worker_bytes;
    char *scratch;
} bands_job;

typedef struct band {
    const bands_job *job;
    int64_t image, group, top, rows; /* the last two are of outputs */
    float *pixels, *results, *lines;
    vf32 *own_panel;
} band;

static void make_panel(const filter_panels *self, int64_t group, int64_t panel, vf32 *to)
{
    enum { RUN = 144 };
    const sliding *conv = self->conv;
    const int64_t filters = filters_in(conv, panel), vectors = cpu_ceil_div(filters, VF32_LANES);
    const int64_t taps = window_taps(&conv->window), depth = conv->channels * taps;
    vf32 some[RUN], check = {0};
    for (int64_t j = 0; j < vectors; j++) {
        const int64_t first = group * conv->filters + panel * PANEL_FILTERS + j * VF32_LANES;
        const int64_t rows = cpu_min(VF32_LANES, filters - j * VF32_LANES);
        if (rows < VF32_LANES) {
            memset(some, 0, sizeof some);
        }
        for (int64_t k = 0, tap = 0, channel = 0; k < depth; k++) {
            if (k % RUN == 0) {
                rows_to_lanes(some,
                              conv->weight + (first * depth + k) * cpu_dtype_size(conv->dtype),
                              depth, conv->dtype, rows, cpu_min(RUN, depth - k));
            }
            check = (vf32)((vi32)check | vf32_is_nan(some[k % RUN] * 0.0F));
            to[1 + (tap * conv->channels + channel) * vectors + j] = some[k % RUN];
            if (++tap == taps) {
                tap = 0;
                channel++;
            }
        }
    }
    to[0] = check;
}

static int64_t rows_read(const window_axis *axis, int64_t outputs)
{
    return window_source(axis, outputs - 1, axis->taps - 1) + axis->padding + 1;
}

/* The three planes of a photograph are too few for a transposition by vectors. */
static void interleave_three(float *restrict to, const float *restrict from, int64_t area,
                             int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        to[3 * i] = from[i];
        to[3 * i + 1] = from[area + i];
        to[3 * i + 2] = from[2 * area + i];
    }
}

static void copy_band(const band *b)
{
    const sliding *conv = b->job->panels.conv;
    const window *w = &conv->window;
    const int64_t channels = conv->channels, length = b->job->row_floats, area = window_inputs(w);
    const int64_t before = w->x.padding * channels;
    const int64_t count = cpu_min(w->x.in, length / channels - w->x.padding);
    const int64_t first = window_source(&w->y, b->top, 0);
    const matrix planes = matrix_from((matrix){conv->x, 1, area}, conv->dtype, 0,
                                      (b->image * conv->groups + b->group) * channels);
    float *to = b->pixels;
    for (int64_t y = first; y < first + rows_read(&w->y, b->rows); y++, to += length) {
        if (y < 0 || y >= w->y.in) {
            memset(to, 0, (size_t)(4 * length));
            continue;
        }
        const matrix row = matrix_from(planes, conv->dtype, y * w->x.in, 0);
        memset(to, 0, (size_t)(4 * before));
        if (channels == 3 && conv->dtype == TN_F32) {
            interleave_three(to + before, row.data, area, count);
        } else {
            matrix_widen(to + before, channels, row, conv->dtype, count, channels);
        }
        memset(to + before + count * channels, 0,
               (size_t)(4 * (length - before - count * channels)));
    }
}

/* Adds rows [first, end) of the taps to the results of the band's rows [row, row + rows). Rows of
 * padding are skipped unless a weight is not finite. */
static void add_taps(const band *b, sheet s, const vf32 *panel, int64_t first, int64_t end,
                     int64_t row, int64_t rows)
{
    const bands_job *job = b->job;
    const window *w = &job->panels.conv->window;
    const int64_t tap_bytes = job->run * s.c_row;
    const char *taps = (const char *)(panel + 1), *ahead = taps + end * tap_bytes;
    const char *bias = s.column_bias, *last_ahead = ahead + (end - first) * tap_bytes;
    const bool skips = !vi32_any((vi32)panel[0]);
    for (int64_t i = 0; i < rows; i++) {
        tap_range inside = taps_inside(&w->y, b->top + row + i);
        inside = skips && inside.count > 0 ? inside : (tap_range){.count = w->y.taps};
        const int64_t tap = cpu_max(first, inside.skipped);
        s.runs = cpu_min(end, inside.skipped + inside.count) - tap;
        if (s.runs <= 0) {
            continue;
        }
        s.a = (char *)(b->pixels + ((row + i) * w->y.stride + tap) * job->row_floats);
        s.b = taps + tap * tap_bytes;
        s.b_ahead = ahead < last_ahead ? ahead : s.b;
        s.c = (char *)b->results + i * w->x.out * s.c_row;
        s.add = tap > inside.skipped;
        s.column_bias = s.add ? NULL : bias;
        ahead += sheet_multiply(&s);
    }
}

static void convolve_panel(const band *b, int64_t number)
{
    const bands_job *job = b->job;
    const sliding *conv = job->panels.conv;
    const window *w = &conv->window;
    const vf32 *panel = panels_get(&job->panels, b->group, number, b->own_panel);
    const int64_t filter = b->group * conv->filters + number * PANEL_FILTERS;
    const int64_t filters = filters_in(conv, number), width = cpu_round_up(filters, VF32_LANES);
    const bool is_whole = job->panels.bytes <= WHOLE_PANEL_BYTES;
    const int64_t taps = is_whole ? w->y.taps : 1;
    const int64_t step = is_whole ? cpu_max(RESULT_BYTES / (4 * width * w->x.out), 1) : b->rows;
    const sheet s = {.rows = w->x.out,
                     .depth = job->run,
                     .columns = width,
                     .a_row = 4 * w->x.stride * conv->channels,
                     .a_run = 4 * job->row_floats,
                     .c_row = 4 * width,
                     .column_bias = conv->bias ? conv->bias + 4 * filter : NULL};
    for (int64_t row = 0; row < b->rows; row += step) {
        const int64_t rows = cpu_min(step, b->rows - row);
        for (int64_t tap = 0; tap < w->y.taps; tap += taps) {
            add_taps(b, s, panel, tap, tap + taps, row, rows);
        }
        deliver_pixels(conv,
                       &(pixel_block){b->results, width, b->image, filter, filters, b->top + row, 0,
                                      rows, w->x.out},
                       b->lines);
    }
}

static void convolve_bands(void *context, int64_t begin, int64_t end, int32_t worker)
{
    const bands_job *job = context;
    const sliding *conv = job->panels.conv;
    char *scratch = job->scratch + worker * job->worker_bytes;
    band b = {.job = job,
              .pixels = (float *)scratch,
              .results = (float *)(scratch + job->band_bytes),
              .lines = (float *)(scratch + job->band_bytes + job->result_bytes),
              .own_panel = (vf32 *)(scratch + job->band_bytes + 2 * job->result_bytes)};
    const int64_t bands = conv->batch * job->bands, panels = job->panels.count;
    for (int64_t index = begin; index < end; index++) {
        const int64_t part = index / bands % job->panel_parts, number = index % job->bands;
        b.group = index / bands / job->panel_parts;
        b.image = index % bands / job->bands;
        b.top = part_start(conv->window.y.out, job->bands, number);
        b.rows = part_start(conv->window.y.out, job->bands, number + 1) - b.top;
        copy_band(&b);
        const int64_t last = part_start(panels, job->panel_parts, part + 1);
        for (int64_t panel = part_start(panels, job->panel_parts, part); panel < last; panel++) {
            convolve_panel(&b, panel);
        }
    }
}

static bool is_usual(const window_axis *axis)
{
    return axis->padding >= 0 && axis->padding < axis->taps && axis->stride <= axis->taps &&
           axis->dilation == 1;
}

/* The filters must nearly fill the lanes, and a row of outputs most of a tile. */
static bool suits(const sliding *conv)
{
    const window *w = &conv->window;
    return conv->dtype != TN_F64 && window_taps(w) > 1 && is_usual(&w->y) && is_usual(&w->x) &&
           w->x.out >= 6 && w->x.taps * conv->channels >= 8 && conv->filters >= PANEL_FILTERS &&
           8 * cpu_round_up(conv->filters, VF32_LANES) <= 9 * conv->filters &&
           conv->batch * window_outputs(w) >= 48 && !convolves_in_bf16(conv);
}

tn_status convolve_channels_last(const sliding *conv)
{
    const window *w = &conv->window;
    if (!suits(conv)) {
        return TN_DECLINED;
    }
    bands_job job = {.panels = {.conv = conv,
                                .name = "channels last",
                                .count = cpu_ceil_div(conv->filters, PANEL_FILTERS),
                                .make = make_panel},
                     .run = w->x.taps * conv->channels,
                     .row_floats = rows_read(&w->x, w->x.out) * conv->channels};
    job.panels.bytes = VECTOR_BYTES + 4 * w->y.taps * job.run * PANEL_FILTERS;
    const int64_t fitting = BAND_BYTES / (4 * job.row_floats) - w->y.taps;
    const int64_t most_pixels = BAND_BYTES / 2 / (4 * PANEL_FILTERS);
    if (job.panels.bytes > MAX_PANEL_BYTES || fitting < 0 || w->x.out > most_pixels) {
        return TN_DECLINED;
    }
    const int64_t threads = cpu_pool_threads(cpu_pool_of(conv->call));
    const int64_t others = conv->batch * conv->groups;
    const int64_t most_rows = cpu_min(fitting / w->y.stride + 1, most_pixels / w->x.out);
    job.bands = parts_evened(cpu_ceil_div(w->y.out, most_rows), w->y.out, others, threads);
    job.panel_parts = cpu_min(parts_for_threads(others * job.bands, threads), job.panels.count);
    const int64_t rows = cpu_ceil_div(w->y.out, job.bands);
    job.band_bytes = cpu_round_up(4 * rows_read(&w->y, rows) * job.row_floats, 64);
    job.result_bytes = 4 * PANEL_FILTERS * (rows * w->x.out + VF32_LANES);
    const tn_status status =
        panels_prepare(&job.panels, conv->batch * job.bands, conv->batch * window_outputs(w) / 4);
    job.worker_bytes = cpu_round_up(
        job.band_bytes + 2 * job.result_bytes + (job.panels.all ? 0 : job.panels.bytes), 64);
    return status == TN_OK ? sliding_for(conv, others * job.bands * job.panel_parts, 1,
                                         convolve_bands, &job, job.worker_bytes, &job.scratch)
                           : status;
}
