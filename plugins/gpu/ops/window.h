/* What the ops on windows share with their gradients. */
#ifndef GPU_WINDOW_H
#define GPU_WINDOW_H

#include "ops/operand.h"

enum {
    /* In a group. With fewer filters, unfolding costs more than the product. */
    GPU_LEAST_FILTERS_TO_UNFOLD = 4,
    /* Along an axis with its padding, and in a plane, since the kernels count them in 32 bits. */
    GPU_MOST_PIXELS = 1 << 30
};

/* Describes the call's windows over `x`, of which `result` has one pixel for each. False if the
 * images are too large for the kernels. */
bool gpu_plan_windows(const tn_call *call, const tn_operand *x, const tn_operand *result,
                      const int64_t kernel[2], gpu_window_args *args);

#endif
