/* Vector arithmetic in any dtype that sums are kept in: f32, f64, u32 or u64. A vf32 carries the
 * bits, and `sum` is a constant wherever these are inlined, so one loop serves all four. */
#ifndef CPU_LANES_H
#define CPU_LANES_H

#include "kernels/half.h"
#include "span.h"

typedef unsigned long long lanes_u64 __attribute__((vector_size(VECTOR_BYTES)));

CPU_INLINE int64_t lanes_count(tn_dtype sum)
{
    return VECTOR_BYTES / cpu_dtype_size(sum);
}

/* One vector's worth of elements, with halves widened. */
CPU_INLINE vf32 lanes_load(tn_dtype stored, const void *from)
{
    if (stored == TN_F16) {
        return vf32_load_f16(from);
    }
    return stored == TN_BF16 ? vf32_load_bf16(from) : vf32_load(from);
}

/* The same for fewer elements, with zeros after them. */
CPU_INLINE vf32 lanes_load_first(tn_dtype stored, const void *from, int64_t count)
{
    if (cpu_dtype_size(stored) >= 4) {
        return vf32_load_first(from, count * cpu_dtype_size(stored) / 4, 0);
    }
    uint16_t padded[VF32_LANES] = {0};
    memcpy(padded, from, (size_t)count * 2);
    return lanes_load(stored, padded);
}

/* The element at `from` in every lane. */
CPU_INLINE vf32 lanes_broadcast(tn_dtype sum, const void *from)
{
    return cpu_dtype_size(sum) == 8 ? (vf32)(*(const unsigned long long *)from + (lanes_u64){0})
                                    : (vf32)vi32_splat(*(const int32_t *)from);
}

CPU_INLINE vf32 lanes_add(tn_dtype sum, vf32 a, vf32 b)
{
    switch (sum) {
    case TN_F32:
        return a + b;
    case TN_F64:
        return (vf32)((vf64)a + (vf64)b);
    case TN_U32:
        return (vf32)((vu32)a + (vu32)b);
    default:
        return (vf32)((lanes_u64)a + (lanes_u64)b);
    }
}

CPU_INLINE vf32 lanes_fma(tn_dtype sum, vf32 a, vf32 b, vf32 c)
{
    switch (sum) {
    case TN_F32:
        return vf32_fma(a, b, c);
    case TN_F64:
        return (vf32)vf64_fma((vf64)a, (vf64)b, (vf64)c);
    case TN_U32:
        return (vf32)((vu32)a * (vu32)b + (vu32)c);
    default:
        return (vf32)((lanes_u64)a * (lanes_u64)b + (lanes_u64)c);
    }
}

/* The rest are for f32 and f64 alone. */

CPU_INLINE vf32 lanes_splat(tn_dtype sum, double value)
{
    return sum == TN_F32 ? vf32_splat((float)value) : (vf32)vf64_splat(value);
}

CPU_INLINE vf32 lanes_sub(tn_dtype sum, vf32 a, vf32 b)
{
    return sum == TN_F32 ? a - b : (vf32)((vf64)a - (vf64)b);
}

CPU_INLINE vf32 lanes_mul(tn_dtype sum, vf32 a, vf32 b)
{
    return sum == TN_F32 ? a * b : (vf32)((vf64)a * (vf64)b);
}

CPU_INLINE vf32 lanes_div(tn_dtype sum, vf32 a, vf32 b)
{
    return sum == TN_F32 ? a / b : (vf32)((vf64)a / (vf64)b);
}

CPU_INLINE vi32 lanes_equal(tn_dtype sum, vf32 a, vf32 b)
{
    return sum == TN_F32 ? a == b : (vi32)((vf64)a == (vf64)b);
}

/* `b` if either is NaN. */
CPU_INLINE vf32 lanes_max(tn_dtype sum, vf32 a, vf32 b)
{
    return sum == TN_F32 ? vf32_max(a, b) : vf32_select((vi32)((vf64)a > (vf64)b), a, b);
}

CPU_INLINE double lanes_total(tn_dtype sum, vf32 value)
{
    if (sum == TN_F32) {
        return vf32_sum_lanes(value);
    }
    double total = 0;
    for (int i = 0; i < VF64_LANES; i++) {
        total += ((vf64)value)[i];
    }
    return total;
}

#endif
