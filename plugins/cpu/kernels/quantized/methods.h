/* The ways to multiply by a quantized weight. Each takes a call of linear or matmul, and a bias as
 * bias_widen gives it. */
#ifndef CPU_QUANTIZED_METHODS_H
#define CPU_QUANTIZED_METHODS_H

#include "quantized.h"

/* For a few rows of x, which meet the levels as these are widened in registers: the first in
 * linear, and the second in matmul. They may decline, also after writing. */
#define multiply_float_dots CPU_PER_ISA(multiply_float_dots)
#define multiply_row_sums CPU_PER_ISA(multiply_row_sums)
tn_status multiply_float_dots(const tn_call *call, const quantized *weight, const char *bias);
tn_status multiply_row_sums(const tn_call *call, const quantized *weight);

/* For any call. The weight is expanded one cache block at a time. */
#define multiply_expanded CPU_PER_ISA(multiply_expanded)
tn_status multiply_expanded(const tn_call *call, const quantized *weight, const char *bias);

/* For linear at `relaxed`: x is rounded to bytes, a granule at a time. It may decline. */
#define multiply_rounded CPU_PER_ISA(multiply_rounded)
tn_status multiply_rounded(const tn_call *call, const quantized *weight, const char *bias);

/* Adds the bias to `count` sums of a row of the result, from `column` on, and stores them. */
static inline void finish_sums(const tn_call *call, const char *bias, float *sums, int64_t row,
                               int64_t column, int64_t count)
{
    const tn_operand *out = call->outputs[0];
    if (bias) {
        span_add(sums, bias + column * 4, TN_F32, count);
    }
    char *written =
        (char *)tn_operand_data(out) + (row * out->dims[1] + column) * cpu_dtype_size(out->dtype);
    span_narrow(written, out->dtype, sums, count);
    cpu_block_done(call, written, 1, count, count);
}

#endif
