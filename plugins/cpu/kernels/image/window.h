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

/* Runs a pool, or a conv2d with one channel to a group, plane by plane. */
#define slide_over_planes CPU_PER_ISA(slide_over_planes)
tn_status slide_over_planes(const tn_call *call);

#endif
