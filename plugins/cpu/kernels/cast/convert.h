/* Elements from one dtype to another, by the rules of `cast`. The two sides do not overlap. Here an
 * element of a packed dtype has a byte to itself. */
#ifndef CPU_CONVERT_H
#define CPU_CONVERT_H

#include "kernels/kernels.h"

#define cpu_cast CPU_PER_ISA(cpu_cast)
void cpu_cast(void *to, tn_dtype to_dtype, const void *from, tn_dtype dtype, int64_t count,
              bool saturate);

/* Strides count elements, and may be anything. */
typedef struct cpu_strided {
    const void *data;
    tn_dtype dtype;
    int64_t rows, columns, row_stride, column_stride;
} cpu_strided;

/* Makes a dense, row-major copy in another dtype, or in the same. */
#define cpu_densify CPU_PER_ISA(cpu_densify)
void cpu_densify(void *to, tn_dtype to_dtype, const cpu_strided *from);

/* Reads `count` values that lie `stride` elements apart, and writes them densely. */
static inline void cpu_convert(void *to, tn_dtype to_dtype, const void *from, tn_dtype dtype,
                               int64_t stride, int64_t count)
{
    if (stride == 1) {
        cpu_cast(to, to_dtype, from, dtype, count, true);
    } else if (count > 0) {
        cpu_densify(to, to_dtype, &(cpu_strided){from, dtype, 1, count, 0, stride});
    }
}

static inline void cpu_to_f32(float *to, const void *from, tn_dtype dtype, int64_t stride,
                              int64_t count)
{
    cpu_convert(to, TN_F32, from, dtype, stride, count);
}

static inline void cpu_from_f32(void *to, tn_dtype dtype, const float *from, int64_t count)
{
    cpu_cast(to, dtype, from, TN_F32, count, true);
}

#endif
