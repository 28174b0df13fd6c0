/* A conv2d call, as its methods see it. */
#ifndef CPU_CONV2D_H
#define CPU_CONV2D_H

#include "padded.h"

/* About how much of an image a thread pads at a time. */
#define BAND_BYTES ((int64_t)128 << 10)

typedef struct convolution {
    const tn_call *call;
    const tn_operand *x, *weight, *out;
    window window;
    int64_t groups, channels, filters; /* the last two per group */
    const char *bias;                  /* NULL, or dense sums */
} convolution;

/* It declines a call that it cannot speed up. It also declines, after writing, one whose result is
 * not finite, since it would turn infinities into NaNs. */
#define convolve_by_winograd CPU_PER_ISA(convolve_by_winograd)
tn_status convolve_by_winograd(const tn_call *call, const convolution *conv);

#endif
