/* The gradient of a 3 by 3 weight, by Winograd's method run backwards. For each point, the gradient
 * of the transformed filters is a product of the transformed inputs and gradients, over all tiles.
 */
#include <stdatomic.h>

#include "conv2d.h"
#include "kernels/copy/copy.h"
#include "sheet.h"
#include "winograd_tiles.h"

/* The channels and filters that one thread sums at a time, at most, and the tiles of each step. */
#define SECTION_CHANNELS ((int64_t)128)
#define SECTION_FILTERS ((int64_t)64)
#define BLOCK_TILES ((int64_t)64)

/* With fewer in the batch, transforming the sums back would take most of the time. */
#define FEWEST_TILES ((int64_t)64)

/* Steps and sizes count vectors. */
typedef struct gradient_job {
    const sliding *conv; /* whose `out` is the result's gradient */
    char *gradient;
    tile_grid grid;
    int64_t section_channels, down, across;
    int64_t input_row, input_step, gradient_step, sum_step; /* the last three between points */
    char *scratch;
    int64_t worker_bytes;
    atomic_bool not_finite;
} gradient_job;

typedef struct section {
    gradient_job *job;
    int64_t channel, channels, filter, filters; /* the first of each counts those of all groups */
    int64_t vectors;                            /* of the filters */
    vf32 *inputs, *gradients, *sums, *staged;
} section;

static void add_block(const section *s, const tile_block *block, bool add)
{
    const gradient_job *job = s->job;
    const int64_t tiles = tiles_in(block);
    for (int64_t i = 0; i < s->channels; i += VF32_LANES) {
        const tile_points to = {(char *)(s->inputs + i / VF32_LANES),
                                job->input_step * VECTOR_BYTES, job->input_row * VECTOR_BYTES,
                                false};
        transform_inputs(job->conv, block, s->channel + i, cpu_min(VF32_LANES, s->channels - i), to,
                         s->staged);
    }
    for (int64_t first = 0, width; first < s->vectors; first += width) {
        width = panel_vectors(s->vectors - first);
        for (int64_t j = first; j < first + width; j++) {
            const tile_points to = {(char *)(s->gradients + first * tiles + j - first),
                                    job->gradient_step * VECTOR_BYTES, width * VECTOR_BYTES, false};
            transform_gradients(job->conv, block, s->filter + j * VF32_LANES,
                                cpu_min(VF32_LANES, s->filters - j * VF32_LANES), to, s->staged);
        }
    }
    for (int64_t point = 0; point < POINTS; point++) {
        sheet_multiply(&(sheet){.rows = s->channels,
                                .depth = 1,
                                .runs = tiles,
                                .columns = s->vectors * VF32_LANES,
                                .a = (char *)(s->inputs + point * job->input_step),
                                .a_row = 4,
                                .a_run = job->input_row * VECTOR_BYTES,
                                .b = (char *)(s->gradients + point * job->gradient_step),
                                .c = (char *)(s->sums + point * job->sum_step),
                                .c_row = s->vectors * VECTOR_BYTES,
                                .add = add});
    }
}

CPU_INLINE void gather_taps(vf32 *to, int64_t step, vf32 a, vf32 b, vf32 c, vf32 d)
{
    to[0] = a + (b + c) * 0.5F;
    to[step] = (b - c) * 0.5F;
    to[2 * step] = (b + c) * 0.5F + d;
}

/* Turns one channel's sums into nine taps. Returns zeros if they are finite. */
CPU_INLINE vf32 transform_sums(vf32 *taps, const vf32 *sums, int64_t step)
{
    vf32 rows[12], check = {0};
    for (int64_t x = 0; x < 4; x++) {
        const vf32 *u = sums + x * step;
        gather_taps(rows + x, 4, u[0], u[4 * step], u[8 * step], u[12 * step]);
    }
    for (int64_t y = 0; y < 3; y++) {
        gather_taps(taps + 3 * y, 1, rows[4 * y], rows[4 * y + 1], rows[4 * y + 2],
                    rows[4 * y + 3]);
        check = vf32_fma(taps[3 * y] + taps[3 * y + 1] + taps[3 * y + 2], (vf32){0}, check);
    }
    return check;
}

static void write_section(const section *s)
{
    const sliding *conv = s->job->conv;
    const int64_t length = 9 * s->channels, depth = 9 * conv->channels;
    vf32 *taps = s->inputs, *lines = taps + length, check = {0};
    for (int64_t j = 0; j < s->vectors; j++) {
        const int64_t filters = cpu_min(VF32_LANES, s->filters - j * VF32_LANES);
        const int64_t first =
            (s->filter + j * VF32_LANES) * depth + s->channel % conv->channels * 9;
        for (int64_t i = 0; i < s->channels; i++) {
            check += transform_sums(taps + 9 * i, s->sums + i * s->vectors + j, s->job->sum_step);
        }
        cpu_copy_matrix(lines, length, taps, 1, VF32_LANES, filters, length, 4);
        matrix_narrow(s->job->gradient + first * cpu_dtype_size(conv->dtype), depth, conv->dtype,
                      (char *)lines, length, filters, length);
    }
    if (vi32_any(vf32_is_nan(check))) {
        s->job->not_finite = true;
    }
}

static void sum_sections(void *context, int64_t begin, int64_t end, int32_t worker)
{
    gradient_job *job = context;
    const sliding *conv = job->conv;
    section s = {.job = job, .inputs = (vf32 *)(job->scratch + worker * job->worker_bytes)};
    s.gradients = s.inputs + POINTS * job->input_step;
    s.sums = s.gradients + POINTS * job->gradient_step;
    s.staged = s.sums + POINTS * job->sum_step;
    for (int64_t index = begin; index < end && !job->not_finite; index++) {
        const int64_t group = index / job->across / job->down;
        const int64_t channel = index / job->across % job->down * job->section_channels;
        const int64_t filter = index % job->across * SECTION_FILTERS;
        s.channel = group * conv->channels + channel;
        s.channels = cpu_min(job->section_channels, conv->channels - channel);
        s.filter = group * conv->filters + filter;
        s.filters = cpu_min(SECTION_FILTERS, conv->filters - filter);
        s.vectors = cpu_ceil_div(s.filters, VF32_LANES);
        for (int64_t i = 0; i < job->grid.blocks; i++) {
            const tile_block block = tile_block_at(&job->grid, i);
            add_block(&s, &block, i > 0);
        }
        write_section(&s);
    }
}

tn_status winograd_weight_gradient(const sliding *forward, char *gradient)
{
    if (!winograd_suits(forward)) {
        return TN_DECLINED;
    }
    const int64_t threads = cpu_pool_threads(cpu_pool_of(forward->call));
    gradient_job job = {.conv = forward,
                        .gradient = gradient,
                        .grid = tile_grid_of(forward, BLOCK_TILES, 1),
                        .across = cpu_ceil_div(forward->filters, SECTION_FILTERS)};
    const int64_t others = forward->groups * job.across;
    const int64_t parts =
        cpu_max(cpu_ceil_div(forward->channels, SECTION_CHANNELS),
                cpu_min(cpu_ceil_div(threads, others), cpu_ceil_div(forward->channels, 32)));
    job.section_channels = cpu_round_up(cpu_ceil_div(forward->channels, parts), 16);
    job.down = cpu_ceil_div(forward->channels, job.section_channels);
    /* The direct method can keep more threads busy, since it cuts the batch too. */
    if (2 * others * job.down <= threads ||
        job.grid.images * job.grid.down * job.grid.across < FEWEST_TILES) {
        return TN_DECLINED;
    }
    job.input_row = uncrowded(job.section_channels / VF32_LANES);
    /* The inputs' room also holds a vector of filters' taps, twice. */
    job.input_step =
        uncrowded(cpu_max(job.grid.most_tiles * job.input_row, 2 * job.section_channels));
    job.gradient_step = uncrowded(job.grid.most_tiles * SECTION_FILTERS / VF32_LANES);
    job.sum_step = uncrowded(job.section_channels * SECTION_FILTERS / VF32_LANES);
    job.worker_bytes = (POINTS * (job.input_step + job.gradient_step + job.sum_step) +
                        uncrowded(job.grid.staged_vectors)) *
                       VECTOR_BYTES;
    const tn_status status = sliding_for(forward, others * job.down, 1, sum_sections, &job,
                                         job.worker_bytes, &job.scratch);
    return status == TN_OK && job.not_finite ? TN_DECLINED : status;
}
