/* Plans work along the middle axis of an [outer, length, inner] operand. */
#ifndef GPU_LINES_H
#define GPU_LINES_H

#include "ops/operand.h"

/* The lines, each in one part, with threads to take `share` elements each. A kernel can take a line
 * whole only if it is shorter than 2^30. */
gpu_lines gpu_whole_lines(const tn_operand *x, int32_t share);

/* Whether the lines are floats in whole, aligned vectors, as the dense kernels need. */
bool gpu_is_dense(const gpu_lines *lines);

/* The same of a row beside them, such as a weight. One that is absent passes. */
bool gpu_is_dense_row(const void *data, int64_t step);

/* The lines, in as many parts as fill the device and keep each thread's share short. */
gpu_lines gpu_cut_lines(const tn_call *call, const tn_operand *x);

/* A reduction of each line to one element of `args->out`: sum, product or best. */
tn_status gpu_reduce(const tn_call *call, gpu_kernel kernel, const tn_operand *x,
                     gpu_reduce_args *args);

/* cumsum or cumprod into dense memory. */
tn_status gpu_scan(const tn_call *call, tn_op op, const tn_operand *x, void *out);

#endif
