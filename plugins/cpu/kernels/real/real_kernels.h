/* The kernels of one floating type. See real.h. */
#ifndef CPU_REAL_KERNELS_H
#define CPU_REAL_KERNELS_H

#include "kernels/normalize/real_channel_norm.h"
#include "kernels/normalize/real_norm.h"
#include "kernels/normalize/real_softmax.h"
#include "kernels/reduce/real_sum.h"
#include "kernels/sample/real_grid_sample.h"
#include "kernels/sample/real_resize.h"

#define LINE_KERNEL(id, kernel)                                                                    \
    {                                                                                              \
        .op = TN_OP_##id, .dtypes = REAL_DTYPES, .flags = TN_KERNEL_STRIDED, .function = (kernel)  \
    }

/* The core widens halves for these. */
#define DENSE_KERNEL(id, kernel)                                                                   \
    {                                                                                              \
        .op = TN_OP_##id, .dtypes = TN_DTYPE_BIT(REAL_DTYPE), .function = (kernel), .abi_minor = 1 \
    }

static const cpu_kernel real_kernels[] = {
    REDUCE_KERNEL(SUM, REAL_DTYPES, &sum_reducer),
    REDUCE_KERNEL(MEAN, REAL_DTYPES, &sum_reducer),
    REDUCE_KERNEL(VAR, REAL_DTYPES, &var_reducer),
    LINE_KERNEL(SOFTMAX, softmax),
    LINE_KERNEL(LOG_SOFTMAX, log_softmax),
    LINE_KERNEL(LAYER_NORM, layer_norm),
    LINE_KERNEL(RMS_NORM, rms_norm),
    DENSE_KERNEL(BATCH_NORM, channel_norm),
    DENSE_KERNEL(GROUP_NORM, channel_norm),
    DENSE_KERNEL(RESIZE, resize),
    DENSE_KERNEL(GRID_SAMPLE, grid_sample),
    {.op = TN_OP_CROSS_ENTROPY,
     .dtypes = REAL_DTYPES,
     .flags = TN_KERNEL_STRIDED,
     .function = cross_entropy,
     .abi_minor = 1},
};

#endif
