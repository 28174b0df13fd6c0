/* One row times a float matrix, which is read once and in the order in which it lies. */
#ifndef CPU_GEMV_H
#define CPU_GEMV_H

#include "span.h"

/* Lines of b that are read side by side. */
#define GEMV_STREAMS 4

static inline bool gemv_takes(tn_dtype dtype, matrix b)
{
    return cpu_dtype_in(dtype, TN_DTYPES_FLOAT) && (b.row_stride == 1 || b.column_stride == 1);
}

/* y[n] += x[k] b[k, n], where x and y are dense sums and b is of `dtype`. y may be read and
 * written for one vector past its end. */
#define gemv_add CPU_PER_ISA(gemv_add)
void gemv_add(char *y, const char *x, matrix b, tn_dtype dtype, int64_t k, int64_t n);

#endif
