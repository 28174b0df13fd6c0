/* The C library's math on whole vectors: libm_NAME_f32 and libm_NAME_f64. They are glibc's libmvec
 * where it has them all (x86-64, from 2.35), and else call the scalar function for each lane. */
#ifndef CPU_LIBM_H
#define CPU_LIBM_H

#include "vector.h"

/* clang-format off */
#define LIBM_UNARY(X) \
    X(exp) X(expm1) X(log) X(log1p) X(log2) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) \
    X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc)
#define LIBM_BINARY(X) X(pow) X(atan2)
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
#define LIBM_EACH_LANE(expression)                                                                 \
    {                                                                                              \
        for (size_t i = 0; i < sizeof x / sizeof x[0]; i++) {                                      \
            x[i] = (expression);                                                                   \
        }                                                                                          \
        return x;                                                                                  \
    }
#define LIBM_ONE(name, type, scalar)                                                               \
    static inline v##type libm_##name##_##type(v##type x) LIBM_EACH_LANE(scalar(x[i]))
#define LIBM_TWO(name, type, scalar)                                                               \
    static inline v##type libm_##name##_##type(v##type x, v##type y)                               \
        LIBM_EACH_LANE(scalar(x[i], y[i]))
#endif

#define LIBM_DECLARE_UNARY(name) LIBM_ONE(name, f32, name##f) LIBM_ONE(name, f64, name)
#define LIBM_DECLARE_BINARY(name) LIBM_TWO(name, f32, name##f) LIBM_TWO(name, f64, name)
LIBM_UNARY(LIBM_DECLARE_UNARY)
LIBM_BINARY(LIBM_DECLARE_BINARY)

#endif
