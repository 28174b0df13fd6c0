/* The f32 functions that are fused into kernels, or that measure faster here than in libmvec. The
 * polynomials are minimax fits over the reduced range. */
#ifndef CPU_VECTOR_MATH_H
#define CPU_VECTOR_MATH_H

#include "vector.h"

/* Adding this leaves the nearest integer, plus f32's exponent bias, in the sum's low bits. */
#define BIASED_ROUNDER (0x1.8p23F + 127)

/* The coefficients start with the highest power's. */
#define VF32_POLYNOMIAL(x, ...)                                                                    \
    vf32_horner(x, (const float[]){__VA_ARGS__}, CPU_COUNT_OF(((const float[]){__VA_ARGS__})))

CPU_INLINE vf32 vf32_horner(vf32 x, const float *coefficients, size_t count)
{
    vf32 sum = vf32_splat(coefficients[0]);
#pragma GCC unroll 16
    for (size_t i = 1; i < count; i++) {
        sum = vf32_fma(sum, x, vf32_splat(coefficients[i]));
    }
    return sum;
}

/* x = n ln 2 + rest, where `rounded` is n + BIASED_ROUNDER. */
typedef struct exp_argument {
    vf32 rounded, rest;
} exp_argument;

CPU_INLINE exp_argument vf32_reduce_exp(vf32 x)
{
    vf32 rounded = vf32_fma(x, vf32_splat(0x1.715476p0F), vf32_splat(BIASED_ROUNDER));
    vf32 n = rounded - BIASED_ROUNDER;
    /* ln 2 in two parts, the first so short that its product is exact even without an FMA. */
    vf32 rest = vf32_fma(n, vf32_splat(-0x1.62e4p-1F), x);
    return (exp_argument){rounded, vf32_fma(n, vf32_splat(-0x1.7f7d1cp-20F), rest)};
}

/* 2^n for n from -126 to 127, and 0 for -127. */
CPU_INLINE vf32 vf32_power_of_two(vf32 rounded)
{
    return (vf32)((vu32)rounded << 23);
}

CPU_INLINE vf32 vf32_exp_of_rest(vf32 rest)
{
    return VF32_POLYNOMIAL(rest, 0.0083125215F, 0.0418902971F, 0.166671157F, 0.499992311F, 1, 1);
}

/* e^x for NaN, and for x within EXP_NORMAL_LIMIT of 0. */
#define EXP_NORMAL_LIMIT 87
CPU_INLINE vf32 vf32_exp_normal(vf32 x)
{
    exp_argument parts = vf32_reduce_exp(x);
    return vf32_exp_of_rest(parts.rest) * vf32_power_of_two(parts.rounded);
}

/* e^x for x <= 0 or NaN, as softmax needs it: 0 below -87.7, where e^x is no normal f32. */
CPU_INLINE vf32 vf32_exp_negative(vf32 x)
{
    return vf32_exp_normal(vf32_max(vf32_splat(-88), x));
}

/* For any x, and with the same bits where those apply. */
CPU_INLINE vf32 vf32_exp(vf32 x)
{
    /* 2^n may be no f32, so it comes in two factors, and only the second one rounds. */
    exp_argument parts = vf32_reduce_exp(vf32_min(vf32_splat(89), vf32_max(vf32_splat(-105), x)));
    vf32 half = (parts.rounded - BIASED_ROUNDER) * 0.5F + BIASED_ROUNDER;
    vf32 other = parts.rounded - (half - BIASED_ROUNDER);
    return vf32_exp_of_rest(parts.rest) * vf32_power_of_two(half) * vf32_power_of_two(other);
}

/* t / (t + 2), where t = e^2|x| - 1 is found without cancellation. */
CPU_INLINE vf32 vf32_tanh(vf32 x)
{
    vf32 magnitude = vf32_min(vf32_splat(10), vf32_abs(x));
    exp_argument parts = vf32_reduce_exp(magnitude + magnitude);
    vf32 r = parts.rest;
    vf32 curve =
        VF32_POLYNOMIAL(r, 0.0013882526F, 0.00836654101F, 0.0416672006F, 0.166665435F, 0.49999997F);
    vf32 scale = vf32_power_of_two(parts.rounded);
    vf32 t = vf32_fma(vf32_fma(curve, r * r, r), scale, scale - 1);
    return (vf32)((vi32)(t / (t + 2)) | ((vi32)x & INT32_MIN));
}

CPU_INLINE vf32 vf32_sigmoid(vf32 x)
{
    vf32 small = vf32_exp_negative((vf32)((vi32)x | INT32_MIN));
    return vf32_select(x < 0, small, vf32_splat(1)) / (small + 1);
}

/* The normal distribution's tail beyond |x| is 2 to the power of a polynomial. */
CPU_INLINE vf32 vf32_gelu(vf32 x)
{
    vf32 power = VF32_POLYNOMIAL(vf32_min(vf32_abs(x), vf32_splat(13)), -2.44124294e-07F,
                                 5.47525178e-06F, -1.47787232e-05F, -0.000564014714F,
                                 0.00761814136F, -0.0528608821F, -0.459100842F, -1.1511153F, -1);
    power = vf32_max(power, vf32_splat(-127));
    vf32 rounded = power + BIASED_ROUNDER;
    vf32 tail = vf32_power_of_two(rounded) *
                VF32_POLYNOMIAL(power - (rounded - BIASED_ROUNDER), 0.00132647424F, 0.00967151765F,
                                0.0555073358F, 0.240222424F, 0.693147004F, 1);
    return x * vf32_select(x < 0, tail, 1 - tail);
}

#endif
