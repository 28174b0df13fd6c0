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

static inline window_axis window_axis_of(const tn_call *call, int axis)
{
    const tn_attrs *attrs = call->attrs;
    const bool is_conv = call->op == TN_OP_CONV2D || call->op == TN_OP_CONV2D_INT8;
    return (window_axis){.in = call->inputs[0]->dims[2 + axis],
                         .out = call->outputs[0]->dims[2 + axis],
                         .taps = is_conv ? call->inputs[1]->dims[2 + axis] : attrs->kernel[axis],
                         .stride = attrs->stride[axis],
                         .padding = attrs->padding[axis],
                         .dilation = call->op == TN_OP_AVG_POOL2D ? 1 : attrs->dilation[axis]};
}

static inline window window_of(const tn_call *call)
{
    return (window){window_axis_of(call, 0), window_axis_of(call, 1)};
}

/* Where a tap of an output's window falls; outside [0, in) is padding. */
static inline int64_t window_source(const window_axis *axis, int64_t output, int64_t tap)
{
    return output * axis->stride - axis->padding + tap * axis->dilation;
}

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
} sliding;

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
