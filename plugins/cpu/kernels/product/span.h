/* Moves operands between the dtype that they are stored in and the one that sums are kept in. */
#ifndef CPU_SPAN_H
#define CPU_SPAN_H

#include <math.h>

#include "blas/blas.h"
#include "kernels/scratch.h"

/* f32, f64, u32 or u64. A wrapped int's bits do not depend on its sign or on wider bits. */
static inline tn_dtype sum_dtype(tn_dtype dtype)
{
    if (cpu_dtype_in(dtype, TN_DTYPES_FLOAT)) {
        return cpu_compute_dtype(dtype);
    }
    return cpu_dtype_size(dtype) == 8 ? TN_U64 : TN_U32;
}

static inline int64_t sum_size(tn_dtype dtype)
{
    return cpu_dtype_size(dtype) == 8 ? 8 : 4;
}

static inline bool needs_widening(tn_dtype dtype)
{
    return cpu_dtype_size(dtype) < 4;
}

/* A row length of at least `bytes`, an odd number of cache lines, so that rows spread over all of
 * the cache's sets. */
static inline int64_t uncrowded_row_bytes(int64_t bytes)
{
    return cpu_round_up(bytes, 64) | 64;
}

/* The part of `x` from element (row, column) on. */
static inline matrix matrix_from(matrix x, tn_dtype dtype, int64_t row, int64_t column)
{
    const int64_t offset = row * x.row_stride + column * x.column_stride;
    x.data = (const char *)x.data + offset * cpu_dtype_size(dtype);
    return x;
}

static inline matrix matrix_transposed(matrix x)
{
    return (matrix){x.data, x.column_stride, x.row_stride};
}

/* Reads `count` elements of `dtype` that lie `stride` apart, and writes dense sums. */
#define span_widen CPU_PER_ISA(span_widen)
void span_widen(void *to, const void *from, tn_dtype dtype, int64_t stride, int64_t count);

/* Reads dense sums, and writes dense elements of `dtype`. */
#define span_narrow CPU_PER_ISA(span_narrow)
void span_narrow(void *to, tn_dtype dtype, const void *from, int64_t count);

/* span_narrow for each row. The strides count elements. */
#define matrix_narrow CPU_PER_ISA(matrix_narrow)
void matrix_narrow(char *to, int64_t to_stride, tn_dtype dtype, const char *from, int64_t stride,
                   int64_t rows, int64_t columns);

/* to[i] += from[i], where `sum` is f32 or f64. */
#define span_add CPU_PER_ISA(span_add)
void span_add(void *to, const void *from, tn_dtype sum, int64_t count);

static inline bool are_finite(const float *sums, int64_t count)
{
    int32_t any = 0;
    for (int64_t i = 0; i < count; i++) {
        any |= !(fabsf(sums[i]) < INFINITY);
    }
    return !any;
}

/* A dense float operand as sums: itself, or a copy in scratch memory. */
#define operand_as_sums CPU_PER_ISA(operand_as_sums)
tn_status operand_as_sums(const tn_call *call, const tn_operand *x, void **sums);

/* span_widen for each row of a matrix. The rows of `to` are `to_stride` elements apart. */
#define matrix_widen CPU_PER_ISA(matrix_widen)
void matrix_widen(void *to, int64_t to_stride, matrix from, tn_dtype dtype, int64_t rows,
                  int64_t columns);

#endif
