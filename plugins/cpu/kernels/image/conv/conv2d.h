/* The methods of a convolution. */
#ifndef CPU_CONV2D_H
#define CPU_CONV2D_H

#include "kernels/image/window.h"

/* Chooses among them. */
#define convolve CPU_PER_ISA(convolve)
tn_status convolve(const sliding *conv);

#define convolve_directly CPU_PER_ISA(convolve_directly)
tn_status convolve_directly(const sliding *conv);

/* It declines a call that it cannot speed up. It also declines, after writing, one whose result is
 * not finite, since it would turn infinities into NaNs. */
#define convolve_by_winograd CPU_PER_ISA(convolve_by_winograd)
tn_status convolve_by_winograd(const sliding *conv);

/* Where part number `index` starts, when `count` things are cut into `parts` that are about equal.
 */
static inline int64_t part_start(int64_t count, int64_t parts, int64_t index)
{
    return count / parts * index + count % parts * index / parts;
}

/* The fewest parts to cut each of `count` jobs into, so that all threads have as many. */
static inline int64_t parts_for_threads(int64_t count, int64_t threads)
{
    int64_t parts = 1;
    while (count * parts % threads != 0 && count * parts < 8 * threads) {
        parts++;
    }
    return parts;
}

#endif
