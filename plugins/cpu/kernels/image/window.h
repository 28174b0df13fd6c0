/* How a window slides over an image, for conv2d and the pools. */
#ifndef CPU_WINDOW_H
#define CPU_WINDOW_H

#include "kernels/product/span.h"

typedef struct window_axis {
    int64_t in, out, taps, stride, padding, dilation;
} window_axis;

typedef struct window {
    window_axis y, x;
} window;

static inline window_axis window_axis_of(const tn_attrs *attrs, int axis, int64_t in, int64_t out)
{
    return (window_axis){.in = in,
                         .out = out,
                         .taps = attrs->kernel[axis],
                         .stride = attrs->stride[axis],
                         .padding = attrs->padding[axis],
                         .dilation = cpu_max(attrs->dilation[axis], 1)};
}

/* The window that makes `out` of `x`. */
static inline window window_between(const tn_attrs *attrs, const tn_operand *x,
                                    const tn_operand *out)
{
    return (window){window_axis_of(attrs, 0, x->dims[2], out->dims[2]),
                    window_axis_of(attrs, 1, x->dims[3], out->dims[3])};
}

/* Along the height (1) or the width (2) of a tn_window. */
static inline window_axis window_axis_nd(const tn_window *given, int i, int64_t in, int64_t out)
{
    return (window_axis){
        in, out, given->kernel[i], given->stride[i], given->before[i], given->dilation[i]};
}

/* That of a call of conv or max_pool. The padding after the image follows from the output's size.
 * It is false for a call that has a depth, which the core composes. */
static inline bool flat_window_of(const tn_call *call, window *w)
{
    const tn_window *given = &call->attrs->window;
    const int64_t *in = call->inputs[0]->dims, *out = call->outputs[0]->dims;
    *w = (window){window_axis_nd(given, 1, in[3], out[3]), window_axis_nd(given, 2, in[4], out[4])};
    return in[2] == 1 && out[2] == 1 && given->kernel[0] == 1 && given->before[0] == 0;
}

/* That of a call of a 2-D convolution or pool. */
static inline window window_of(const tn_call *call)
{
    window w = window_between(call->attrs, call->inputs[0], call->outputs[0]);
    if (call->input_count > 1) {
        w.y.taps = call->inputs[1]->dims[2];
        w.x.taps = call->inputs[1]->dims[3];
    }
    return w;
}

/* Where a tap of an output's window falls; outside [0, in) is padding. */
static inline int64_t window_source(const window_axis *axis, int64_t output, int64_t tap)
{
    return output * axis->stride - axis->padding + tap * axis->dilation;
}

/* How many of 0, `step`, 2 `step`, ... are less than `distance`. */
static inline int64_t steps_within(int64_t distance, int64_t step)
{
    return distance <= 0 ? 0 : step == 1 ? distance : (distance - 1) / step + 1;
}

typedef struct tap_range {
    int64_t first, count; /* a position in the image, and the taps from it on */
    int64_t skipped;      /* the taps before it */
} tap_range;

/* The taps of an output's window that meet the image. The count is 0 or less if there are none. */
static inline tap_range taps_inside(const window_axis *axis, int64_t output)
{
    const int64_t start = window_source(axis, output, 0);
    if (start >= 0 && window_source(axis, output, axis->taps - 1) < axis->in) {
        return (tap_range){start, axis->taps, 0};
    }
    const int64_t skipped = steps_within(-start, axis->dilation);
    const int64_t end = cpu_min(steps_within(axis->in - start, axis->dilation), axis->taps);
    return (tap_range){start + skipped * axis->dilation, end - skipped, skipped};
}

/* Scratch that several convolutions of one call use in turn, since the core frees none before the
 * call ends. Each starts with `taken` at 0. */
typedef struct scratch_shelf {
    void *buffers[5];
    int64_t bytes[5];
    int32_t taken;
} scratch_shelf;

/* What a window does with its elements. */
typedef enum window_fold { FOLD_LARGEST, FOLD_MEAN, FOLD_WEIGHTED } window_fold;

/* A convolution or a pool of dense operands. It need not be the op of its call, whose threads and
 * scratch it uses: a gradient is made of convolutions, whose padding may be negative. In a pool,
 * each channel is a group of its own. */
typedef struct sliding {
    const tn_call *call;
    window_fold fold;
    tn_dtype dtype;
    window window;
    int64_t batch, groups, channels, filters; /* the last two per group */
    const char *x, *weight;
    const tn_operand *constant; /* NULL, or the weight as an input, to attach things to */
    const char *bias;           /* NULL, or dense sums */
    char *out;
    scratch_shelf *shelf; /* or NULL */
} sliding;

#define sliding_scratch CPU_PER_ISA(sliding_scratch)
tn_status sliding_scratch(const sliding *s, int64_t bytes, void **buffer);

/* As scratch_per_worker. */
static inline tn_status sliding_worker_scratch(const sliding *s, int64_t count, int64_t grain,
                                               int64_t bytes, char **scratch)
{
    return sliding_scratch(s, bytes * cpu_pool_width(cpu_pool_of(s->call), count, grain),
                           (void **)scratch);
}

/* As parallel_for_with_scratch. */
static inline tn_status sliding_for(const sliding *s, int64_t count, int64_t grain, cpu_task task,
                                    void *context, int64_t bytes, char **scratch)
{
    const tn_status status = sliding_worker_scratch(s, count, grain, bytes, scratch);
    if (status == TN_OK) {
        cpu_parallel_for(cpu_pool_of(s->call), count, grain, task, context);
    }
    return status;
}

static inline int64_t window_taps(const window *w)
{
    return w->y.taps * w->x.taps;
}

static inline int64_t window_inputs(const window *w)
{
    return w->y.in * w->x.in;
}

static inline int64_t window_outputs(const window *w)
{
    return w->y.out * w->x.out;
}

/* The elements of x. */
static inline int64_t sliding_count(const sliding *s)
{
    return s->batch * s->groups * s->channels * window_inputs(&s->window);
}

/* Runs a pool, or a convolution with one channel to a group, plane by plane. */
#define slide_over_planes CPU_PER_ISA(slide_over_planes)
tn_status slide_over_planes(const sliding *s);

/* The same for the usual small windows, and quicker. It declines any other. */
#define slide_down_strips CPU_PER_ISA(slide_down_strips)
tn_status slide_down_strips(const sliding *s);

#endif
