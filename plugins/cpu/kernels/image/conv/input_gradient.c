/* The gradient of a convolution's image is itself a convolution: of the result's gradient, with
 * filters that are flipped and whose channels and filters change places.
 *
 * With a stride, each *phase* of the image, which is every so many rows and columns, meets only
 * some of the taps. So each phase is a convolution of its own, and no product is spent on a zero.
 */
#include <string.h>

#include "conv2d.h"
#include "kernels/copy/copy.h"

/* About how much of a phase is computed at a time. */
#define PART_BYTES ((int64_t)2 << 20)

/* Channels that are flipped together, so that the lines of the weight are used up while near. */
#define CHANNEL_RUN ((int64_t)8)

/* Along one axis. Its taps are those of the convolution from `last_tap` backwards. */
typedef struct phase_axis {
    window_axis window;
    int64_t first, last_tap, tap_step;
} phase_axis;

typedef struct phase_job {
    const sliding *forward; /* whose `x` is not there, and whose `out` is the result's gradient */
    phase_axis y, x;
    char *weight, *part, *image;
} phase_job;

/* The taps from one of a phase to its next. The first so many taps each have a phase of their own.
 */
static int64_t tap_step(const window_axis *axis)
{
    return axis->stride / cpu_common_divisor(axis->stride, axis->dilation);
}

static int64_t phase_count(const window_axis *axis)
{
    return cpu_min(tap_step(axis), axis->taps);
}

/* It has no outputs if it starts past the image. */
static phase_axis phase_of(const window_axis *axis, int64_t first_tap)
{
    const int64_t step = tap_step(axis), stride = axis->stride;
    const int64_t taps = cpu_ceil_div(axis->taps - first_tap, step);
    const int64_t last_tap = first_tap + (taps - 1) * step;
    const int64_t reach = window_source(axis, 0, last_tap);
    const int64_t first = (reach % stride + stride) % stride;
    return (phase_axis){{.in = axis->out,
                         .out = first < axis->in ? (axis->in - 1 - first) / stride + 1 : 0,
                         .taps = taps,
                         .stride = 1,
                         .padding = (reach - first) / stride,
                         .dilation = taps > 1 ? axis->dilation * step / stride : 1},
                        first,
                        last_tap,
                        step};
}

CPU_INLINE void flip_window(char *to, const char *last, int64_t rows, int64_t columns, int64_t down,
                            int64_t across, int64_t size)
{
    for (int64_t y = 0; y < rows; y++) {
#pragma GCC unroll 3
        for (int64_t x = 0; x < columns; x++, to += size) {
            memcpy(to, last - y * down - x * across, (size_t)size);
        }
    }
}

/* [begin, end) counts the channels of all groups, which are the phase's filters. */
CPU_INLINE void flip_channels(const phase_job *job, int64_t begin, int64_t end, int64_t rows,
                              int64_t columns, int64_t size)
{
    const sliding *forward = job->forward;
    const int64_t taps = window_taps(&forward->window), width = forward->window.x.taps;
    const int64_t filters = forward->filters, channels = forward->channels;
    const int64_t down = job->y.tap_step * width * size, across = job->x.tap_step * size;
    char *flipped = job->weight;
    for (int64_t count; begin < end; begin += count) {
        count = cpu_min(cpu_min(CHANNEL_RUN, end - begin), channels - begin % channels);
        const int64_t first = begin / channels * filters * channels + begin % channels;
        const char *last_tap =
            forward->weight + (first * taps + job->y.last_tap * width + job->x.last_tap) * size;
        for (int64_t f = 0; f < filters; f++) {
            for (int64_t i = 0; i < count; i++) {
                flip_window(flipped + ((begin + i) * filters + f) * rows * columns * size,
                            last_tap + (f * channels + i) * taps * size, rows, columns, down,
                            across, size);
            }
        }
    }
}

static void flip_filters(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const phase_job *job = context;
    const sliding *forward = job->forward;
    const int64_t size = cpu_dtype_size(forward->dtype);
    const int64_t rows = job->y.window.taps, columns = job->x.window.taps;
    if (window_taps(&forward->window) == 1 && forward->groups == 1) {
        cpu_copy_matrix(job->weight + begin * forward->filters * size, forward->filters,
                        forward->weight + begin * size, 1, forward->channels, end - begin,
                        forward->filters, size);
    } else if (size == 4 && rows == 3 && columns == 3) {
        flip_channels(job, begin, end, 3, 3, 4);
    } else if (size == 4) {
        flip_channels(job, begin, end, rows, columns, 4);
    } else if (size == 2) {
        flip_channels(job, begin, end, rows, columns, 2);
    } else {
        flip_channels(job, begin, end, rows, columns, 8);
    }
}

CPU_INLINE void spread_planes(const phase_job *job, int64_t begin, int64_t end, int64_t size)
{
    const window w = job->forward->window;
    const int64_t rows = job->y.window.out, columns = job->x.window.out;
    const char *from = job->part + begin * rows * columns * size;
    for (int64_t plane = begin; plane < end; plane++) {
        char *to = job->image + ((plane * w.y.in + job->y.first) * w.x.in + job->x.first) * size;
        for (int64_t y = 0; y < rows; y++) {
            char *row = to + y * w.y.stride * w.x.in * size;
            for (int64_t x = 0; x < columns; x++, from += size) {
                memcpy(row + x * w.x.stride * size, from, (size_t)size);
            }
        }
    }
}

/* Puts planes of a phase in their places in the image. */
static void spread(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const phase_job *job = context;
    const int64_t size = cpu_dtype_size(job->forward->dtype);
    if (size == 4) {
        spread_planes(job, begin, end, 4);
    } else if (size == 2) {
        spread_planes(job, begin, end, 2);
    } else {
        spread_planes(job, begin, end, 8);
    }
}

static void clear(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    memset((char *)context + begin, 0, (size_t)(end - begin));
}

static tn_status run_phase(phase_job job, int64_t part_images, scratch_shelf *shelf)
{
    const sliding *forward = job.forward;
    cpu_pool *pool = cpu_pool_of(forward->call);
    const int64_t size = cpu_dtype_size(forward->dtype),
                  planes = forward->groups * forward->channels;
    const window *whole = &forward->window, w = {job.y.window, job.x.window};
    const int64_t grain = 1 + 4096 / forward->filters / window_taps(&w);
    cpu_parallel_for(pool, planes, cpu_round_up(grain, 2 * CHANNEL_RUN), flip_filters, &job);
    sliding conv = *forward;
    conv.window = w;
    conv.channels = forward->filters;
    conv.filters = forward->channels;
    conv.weight = job.weight;
    conv.shelf = shelf;
    for (int64_t image = 0; image < forward->batch; image += part_images) {
        conv.batch = cpu_min(part_images, forward->batch - image);
        conv.x = forward->out + image * conv.groups * conv.channels * window_inputs(&w) * size;
        conv.out = job.part ? job.part : job.image;
        shelf->taken = 0;
        const tn_status status = convolve(&conv);
        if (status != TN_OK) {
            return status;
        }
        if (job.part) {
            cpu_parallel_for(pool, conv.batch * planes, 1 + 8192 / window_outputs(&w), spread,
                             &job);
        }
        job.image += conv.batch * planes * window_inputs(whole) * size;
    }
    return TN_OK;
}

static tn_status input_gradient(const tn_call *call)
{
    const tn_operand *image = call->outputs[0], *weight = call->inputs[1];
    const sliding forward = convolution_of(call, image, weight, call->inputs[0]);
    const window *w = &forward.window;
    const int64_t size = cpu_dtype_size(image->dtype), across = phase_count(&w->x);
    const int64_t most_taps = phase_of(&w->y, 0).window.taps * phase_of(&w->x, 0).window.taps;
    phase_job job = {.forward = &forward, .image = tn_operand_data(image)};
    tn_status status = cpu_scratch(
        call, (size_t)(weight->count / window_taps(w) * most_taps * size), (void **)&job.weight);
    int64_t part_images = forward.batch;
    if (status == TN_OK && (w->y.stride > 1 || w->x.stride > 1)) {
        const int64_t bytes = image->dims[1] * cpu_ceil_div(w->y.in, w->y.stride) *
                              cpu_ceil_div(w->x.in, w->x.stride) * size;
        part_images = cpu_ceil_div(forward.batch, cpu_ceil_div(forward.batch * bytes, PART_BYTES));
        status = cpu_scratch(call, (size_t)(part_images * bytes), (void **)&job.part);
    }
    if (status == TN_OK && (phase_count(&w->y) < w->y.stride || across < w->x.stride)) {
        cpu_parallel_for(cpu_pool_of(call), image->count * size, 1 << 16, clear, job.image);
    }
    scratch_shelf shelf = {0};
    for (int64_t phase = 0; status == TN_OK && phase < phase_count(&w->y) * across; phase++) {
        job.y = phase_of(&w->y, phase / across);
        job.x = phase_of(&w->x, phase % across);
        if (job.y.window.out > 0 && job.x.window.out > 0) {
            status = run_phase(job, part_images, &shelf);
        }
    }
    return status;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_CONV2D_INPUT_GRADIENT,
     .dtypes = TN_DTYPES_FLOAT,
     .function = input_gradient,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(conv2d_input_gradient, kernels)
