/* Vector arithmetic in any dtype that sums are kept in: f32, f64, u32 or u64. A vf32 carries the
 * bits, and `sum` is a constant wherever these are inlined, so one loop serves all four. */
#ifndef CPU_SUMS_H
#define CPU_SUMS_H

#include "kernels/simd/half.h"
#include "kernels/simd/shuffle.h"
#include "span.h"

typedef unsigned long long sums_u64 __attribute__((vector_size(VECTOR_BYTES)));

CPU_INLINE int64_t sum_lanes(tn_dtype sum)
{
    return VECTOR_BYTES / cpu_dtype_size(sum);
}

/* One vector's worth of elements, with halves widened. */
CPU_INLINE vf32 sums_load(tn_dtype stored, const void *from)
{
    if (stored == TN_F16) {
        return vf32_load_f16(from);
    }
    return stored == TN_BF16 ? vf32_load_bf16(from) : vf32_load(from);
}

/* The same for fewer elements, with zeros after them. */
CPU_INLINE vf32 sums_load_first(tn_dtype stored, const void *from, int64_t count)
{
    if (cpu_dtype_size(stored) >= 4) {
        return vf32_load_first(from, count * cpu_dtype_size(stored) / 4, 0);
    }
    uint16_t padded[VF32_LANES] = {0};
    memcpy(padded, from, (size_t)count * 2);
    return sums_load(stored, padded);
}

/* Reads `stride` vectors of sums, 1 or 2, and keeps every `stride`th element. */
CPU_INLINE vf32 sums_load_every(tn_dtype sum, int stride, const char *from)
{
    const vf32 first = sums_load(sum, from);
    if (stride == 1) {
        return first;
    }
    const vf32 second = sums_load(sum, from + VECTOR_BYTES);
    return (vf32)even_lanes(sum_size(sum) == 8, (vi32)first, (vi32)second);
}

/* The element at `from` in every lane. */
CPU_INLINE vf32 sums_broadcast(tn_dtype sum, const void *from)
{
    switch (sum) {
    case TN_F32:
        return vf32_splat(*(const float *)from);
    case TN_F64:
        return (vf32)vf64_splat(*(const double *)from);
    case TN_U32:
        return (vf32)vi32_splat(*(const int32_t *)from);
    default:
        return (vf32)(*(const unsigned long long *)from + (sums_u64){0});
    }
}

CPU_INLINE vf32 sums_add(tn_dtype sum, vf32 a, vf32 b)
{
    switch (sum) {
    case TN_F32:
        return a + b;
    case TN_F64:
        return (vf32)((vf64)a + (vf64)b);
    case TN_U32:
        return (vf32)((vu32)a + (vu32)b);
    default:
        return (vf32)((sums_u64)a + (sums_u64)b);
    }
}

CPU_INLINE vf32 sums_fma(tn_dtype sum, vf32 a, vf32 b, vf32 c)
{
    switch (sum) {
    case TN_F32:
        return vf32_fma(a, b, c);
    case TN_F64:
#if VECTOR_BYTES > 16
        /* With casts, GCC keeps a loop's sum once in each type and runs out of registers. */
        __asm__("vfmadd231pd %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
        return c;
#elif defined(VECTOR_NEON)
        __asm__("fmla %0.2d, %1.2d, %2.2d" : "+w"(c) : "w"(a), "w"(b)); /* for the same reason */
        return c;
#else
        return (vf32)vf64_fma((vf64)a, (vf64)b, (vf64)c);
#endif
    case TN_U32:
        return (vf32)((vu32)a * (vu32)b + (vu32)c);
    default:
        return (vf32)((sums_u64)a * (sums_u64)b + (sums_u64)c);
    }
}

/* The rest are for f32 and f64 alone. */

CPU_INLINE vf32 sums_splat(tn_dtype sum, double value)
{
    return sum == TN_F32 ? vf32_splat((float)value) : (vf32)vf64_splat(value);
}

CPU_INLINE vf32 sums_sub(tn_dtype sum, vf32 a, vf32 b)
{
    return sum == TN_F32 ? a - b : (vf32)((vf64)a - (vf64)b);
}

CPU_INLINE vf32 sums_mul(tn_dtype sum, vf32 a, vf32 b)
{
    return sum == TN_F32 ? a * b : (vf32)((vf64)a * (vf64)b);
}

CPU_INLINE vf32 sums_div(tn_dtype sum, vf32 a, vf32 b)
{
    return sum == TN_F32 ? a / b : (vf32)((vf64)a / (vf64)b);
}

CPU_INLINE vi32 sums_equal(tn_dtype sum, vf32 a, vf32 b)
{
    return sum == TN_F32 ? a == b : (vi32)((vf64)a == (vf64)b);
}

/* `b` if either is NaN. */
CPU_INLINE vf32 sums_max(tn_dtype sum, vf32 a, vf32 b)
{
    return sum == TN_F32 ? vf32_max(a, b) : vf32_select((vi32)((vf64)a > (vf64)b), a, b);
}

CPU_INLINE double sums_total(tn_dtype sum, vf32 value)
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
