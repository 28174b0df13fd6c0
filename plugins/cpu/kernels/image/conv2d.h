/* A conv2d call, as its methods see it. */
#ifndef CPU_CONV2D_H
#define CPU_CONV2D_H

#include "patches.h"

typedef struct convolution {
    const tn_operand *x, *weight, *out;
    window window;
    int64_t groups, channels, filters; /* the last two per group */
    const char *bias;                  /* NULL, or dense sums */
    const char *image;                 /* x as sums; NULL if x is already the matrix of patches */
} convolution;

/* The patches of one group of one image, numbered across the batch. */
static inline patches patches_of(const convolution *conv, const window *w, int64_t group,
                                 int64_t first_output)
{
    const int64_t size = sum_size(conv->x->dtype), plane_bytes = w->y.in * w->x.in * size;
    return (patches){.window = w,
                     .sum = sum_dtype(conv->x->dtype),
                     .image = conv->image + group * conv->channels * plane_bytes,
                     .lowest = conv->image,
                     .past = conv->image + conv->x->count * size,
                     .first_output = first_output};
}

/* It declines a call that it cannot speed up. It also declines, after writing, one whose result is
 * not finite, since it would turn infinities into NaNs. */
#define convolve_by_winograd CPU_PER_ISA(convolve_by_winograd)
tn_status convolve_by_winograd(const tn_call *call, const convolution *conv);

#endif
