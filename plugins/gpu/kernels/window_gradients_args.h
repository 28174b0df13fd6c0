/* The arguments of the kernels in window_gradients.cu. This file is compiled as C, CUDA and HIP. */
#ifndef GPU_WINDOW_GRADIENTS_ARGS_H
#define GPU_WINDOW_GRADIENTS_ARGS_H

#include "args.h"

/* What a window hands to a pixel under one of its taps. */
typedef enum gpu_share {
    GPU_SHARE_COLUMN,  /* the tap's element of `columns` */
    GPU_SHARE_FILTERS, /* each filter's gradient, times the filter's weight for the tap */
    GPU_SHARE_MEAN,    /* its gradient, over the number of taps */
    GPU_SHARE_WINNER   /* its gradient, if the pixel is its winner */
} gpu_share;

/* A kernel works on `images` images from window.x and `gradient`, and in each group on `depth`
 * channels from `first_channel`. A pool has one group, and as many filters as channels. All the
 * operands have the dtype of window.x, whose data is NULL if the op does not take x. */
typedef struct gpu_window_gradient_args {
    gpu_window_args window;
    const void *gradient;
    void *columns;    /* [groups, depth, taps, images, windows], in the compute type */
    int32_t *winners; /* for each window, a pixel's place in its plane, or -1 */
    int64_t images, first_channel, depth;
    int32_t period[2]; /* the distance between the windows that meet one pixel */
    int32_t share, unused;
} gpu_window_gradient_args;

#endif
