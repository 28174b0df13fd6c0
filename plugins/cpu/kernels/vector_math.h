/* The math functions that are inlined into fused kernels. */
#ifndef CPU_VECTOR_MATH_H
#define CPU_VECTOR_MATH_H

#include "vector.h"

/* Adding this leaves the nearest integer in an f32's low bits. */
#define ROUNDING_MAGIC 0x1.8p23F

CPU_INLINE vf32 vf32_fma_scalar(vf32 a, vf32 b, float c)
{
    return vf32_fma(a, b, vf32_splat(c));
}

/* e^x as 2^n * (1 + fraction). The low bits of `shifted` hold n + 127. */
typedef struct exp_parts {
    vf32 fraction, shifted;
} exp_parts;

CPU_INLINE exp_parts vf32_exp_parts(vf32 x)
{
    vf32 shifted = vf32_fma_scalar(x, vf32_splat(0x1.715476p0F), ROUNDING_MAGIC + 127);
    vf32 n = shifted - (ROUNDING_MAGIC + 127);
    /* ln 2 in two parts, the first so short that its product is exact even without an FMA. */
    vf32 r = vf32_fma(n, vf32_splat(-0x1.62e4p-1F), x);
    r = vf32_fma(n, vf32_splat(-0x1.7f7d1cp-20F), r);
    vf32 p = vf32_fma_scalar(r, vf32_splat(1.0F / 720), 1.0F / 120);
    p = vf32_fma_scalar(p, r, 1.0F / 24);
    p = vf32_fma_scalar(p, r, 1.0F / 6);
    p = vf32_fma_scalar(p, r, 0.5F);
    return (exp_parts){vf32_fma(p, r * r, r), shifted};
}

/* e^x for x <= 0 or NaN, as softmax needs it: 0 below -87.6, where e^x is no normal f32. */
CPU_INLINE vf32 vf32_exp_negative(vf32 x)
{
    exp_parts parts = vf32_exp_parts(vf32_max(vf32_splat(-88.0F), x));
    vf32 scale = (vf32)((vu32)parts.shifted << 23);
    return vf32_fma(parts.fraction, scale, scale);
}

#endif
