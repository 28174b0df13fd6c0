/* The C library's math on whole vectors: libm_NAME_f32 and libm_NAME_f64. They are glibc's libmvec
 * where it has them all (x86-64, from 2.35), and else call the scalar function for each lane. */
#ifndef CPU_LIBM_H
#define CPU_LIBM_H

#include "vector.h"

/* clang-format off */
#define LIBM_UNARY(X) \
    X(exp) X(expm1) X(log) X(log1p) X(log2) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) \
    X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc) X(log10)
#define LIBM_BINARY(X) X(pow) X(atan2) X(hypot)
/* clang-format on */

#ifdef CPU_HAS_LIBMVEC
/* The names that the x86-64 vector function ABI gives them. */
#if VECTOR_BYTES == 64
#define LIBM_PREFIX_f32 "_ZGVeN16"
#define LIBM_PREFIX_f64 "_ZGVeN8"
#elif VECTOR_BYTES == 32
#define LIBM_PREFIX_f32 "_ZGVdN8"
#define LIBM_PREFIX_f64 "_ZGVdN4"
#else
#define LIBM_PREFIX_f32 "_ZGVbN4"
#define LIBM_PREFIX_f64 "_ZGVbN2"
#endif

#define LIBM_ONE(name, type, scalar)                                                               \
    v##type libm_##name##_##type(v##type x) __asm__(LIBM_PREFIX_##type "v_" #scalar);
#define LIBM_TWO(name, type, scalar)                                                               \
    v##type libm_##name##_##type(v##type x, v##type y) __asm__(LIBM_PREFIX_##type "vv_" #scalar);
#else
/* Each applies `unary` to the lanes of x, or else `binary` to those of x and y. */
CPU_INLINE vf32 each_lane_f32(float (*unary)(float), float (*binary)(float, float), vf32 x, vf32 y)
{
    for (int64_t i = 0; i < VF32_LANES; i++) {
        x[i] = unary ? unary(x[i]) : binary(x[i], y[i]);
    }
    return x;
}

CPU_INLINE vf64 each_lane_f64(double (*unary)(double), double (*binary)(double, double), vf64 x,
                              vf64 y)
{
    for (int64_t i = 0; i < VF64_LANES; i++) {
        x[i] = unary ? unary(x[i]) : binary(x[i], y[i]);
    }
    return x;
}

#define LIBM_ONE(name, type, scalar)                                                               \
    static inline v##type libm_##name##_##type(v##type x)                                          \
    {                                                                                              \
        return each_lane_##type(scalar, NULL, x, x);                                               \
    }
#define LIBM_TWO(name, type, scalar)                                                               \
    static inline v##type libm_##name##_##type(v##type x, v##type y)                               \
    {                                                                                              \
        return each_lane_##type(NULL, scalar, x, y);                                               \
    }
#endif

#define LIBM_DECLARE_UNARY(name) LIBM_ONE(name, f32, name##f) LIBM_ONE(name, f64, name)
#define LIBM_DECLARE_BINARY(name) LIBM_TWO(name, f32, name##f) LIBM_TWO(name, f64, name)
LIBM_UNARY(LIBM_DECLARE_UNARY)
LIBM_BINARY(LIBM_DECLARE_BINARY)

#endif
