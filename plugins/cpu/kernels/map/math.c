/* The transcendental functions and the activations. */
#include "kernels/simd/libm.h"
#include "kernels/simd/vector_math.h"
#include "map.h"

enum { TOGETHER = 4 };

/* A whole vector, whose unused lanes repeat the first so that they take no slow path of their own.
 */
static vf32 load_tail(const char *from, int64_t bytes, int64_t size)
{
    vf32 first = size == 4 ? vf32_splat(*(const f32 *)from) : (vf32)vf64_splat(*(const f64 *)from);
    return vf32_select(vi32_iota() < (int32_t)(bytes / 4),
                       vf32_load_first((const float *)from, bytes / 4, 0), first);
}

/* Defines the loop NAME_TYPE from an expression in the vectors `a` and `b`. */
#define VECTOR_LOOP(type, name, last, together, expression)                                        \
    CPU_INLINE vf32 name##_##type##_vector(vf32 first, vf32 second)                                \
    {                                                                                              \
        const v##type a = (v##type)first;                                                          \
        const v##type b CPU_UNUSED = (v##type)second;                                              \
        return (vf32)(expression);                                                                 \
    }                                                                                              \
    MAP_LOOP(name##_##type)                                                                        \
    {                                                                                              \
        each_vector(out, in[0], in[last], count, sizeof(type), together, name##_##type##_vector);  \
    }

/* An inlined function is one long chain, so several vectors go through it `together`. */
CPU_INLINE void each_vector(char *out, const char *a, const char *b, int64_t count, int64_t size,
                            int64_t together, vf32 (*function)(vf32, vf32))
{
    const int64_t bytes = count * size;
    int64_t i = 0;
    for (; together > 1 && i + together * VECTOR_BYTES <= bytes; i += together * VECTOR_BYTES) {
        vf32 results[TOGETHER];
#pragma GCC unroll 4
        for (int64_t k = 0; k < together; k++) {
            const int64_t at = i + k * VECTOR_BYTES;
            results[k] =
                function(vf32_load((const float *)(a + at)), vf32_load((const float *)(b + at)));
        }
        for (int64_t k = 0; k < together; k++) {
            vf32_store((float *)(out + i + k * VECTOR_BYTES), results[k]);
        }
    }
    for (; i + VECTOR_BYTES <= bytes; i += VECTOR_BYTES) {
        vf32_store((float *)(out + i),
                   function(vf32_load((const float *)(a + i)), vf32_load((const float *)(b + i))));
    }
    if (i < bytes) {
        vf32 first = load_tail(a + i, bytes - i, size);
        vf32 second = a == b ? first : load_tail(b + i, bytes - i, size);
        vf32_store_first((float *)(out + i), (bytes - i) / 4, function(first, second));
    }
}

#define UNARY_VECTOR(type, name, expression) VECTOR_LOOP(type, name, 0, 1, expression)
#define INLINED(name, expression) VECTOR_LOOP(f32, name, 0, TOGETHER, expression)
#define FROM_LIBM(type, name) UNARY_VECTOR(type, name, libm_##name##_##type(a))

CPU_INLINE vf64 vf64_negative_abs(vf64 x)
{
    return (vf64)((vi64)x | INT64_MIN);
}

CPU_INLINE vf64 vf64_sigmoid(vf64 x)
{
    vf64 small = libm_exp_f64(vf64_negative_abs(x));
    return vf64_select(x < 0, small, vf64_splat(1)) / (small + 1);
}

/* (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel. These are 2u's coefficients. */
#define GELU_LINEAR 1.5957691216057307117597842397375
#define GELU_CUBIC (GELU_LINEAR * 0.044715)

/* libmvec leaves a negative base to scalar code, though x^2 and x^3 are the common powers. */
CPU_INLINE vf32 vf32_pow(vf32 x, vf32 y)
{
    vf32 rounded = y + 0x1.8p23F;
    vi32 sign = (vf32_abs(y) < 0x1p22F) & (rounded - 0x1.8p23F == y) & (vi32)x & INT32_MIN;
    vf32 magnitude = libm_pow_f32((vf32)((vi32)x ^ sign), y);
    return (vf32)((vi32)magnitude | (sign & (vi32)((vu32)rounded << 31)));
}

CPU_INLINE vf64 vf64_pow(vf64 x, vf64 y)
{
    vf64 rounded = y + 0x1.8p52;
    vi64 sign = (vf64_negative_abs(y) > -0x1p51) & (rounded - 0x1.8p52 == y) & (vi64)x & INT64_MIN;
    vf64 magnitude = libm_pow_f64((vf64)((vi64)x ^ sign), y);
    return (vf64)((vi64)magnitude | (sign & -((vi64)rounded & 1)));
}

/* libmvec's f32 atan2 comes close to 4 ULP, and has too many inputs to try them all. */
CPU_INLINE vf32 vf32_atan2(vf32 a, vf32 b)
{
    typedef double wide __attribute__((vector_size(2 * VECTOR_BYTES)));
    union {
        wide whole;
        vf64 halves[2];
    } y = {__builtin_convertvector(a, wide)}, x = {__builtin_convertvector(b, wide)};
    y.halves[0] = libm_atan2_f64(y.halves[0], x.halves[0]);
    y.halves[1] = libm_atan2_f64(y.halves[1], x.halves[1]);
    return __builtin_convertvector(y.whole, vf32);
}

/* Equal infinities are no distance apart, though their difference is NaN. */
CPU_INLINE vf32 vf32_logaddexp(vf32 a, vf32 b)
{
    vf32 below = vf32_select(a == b, vf32_splat(0), -vf32_abs(a - b));
    return vf32_select(a > b, a, b) + libm_log1p_f32(libm_exp_f32(below));
}

CPU_INLINE vf64 vf64_logaddexp(vf64 a, vf64 b)
{
    vf64 below = vf64_select(a == b, vf64_splat(0), vf64_negative_abs(a - b));
    return vf64_select(a > b, a, b) + libm_log1p_f64(libm_exp_f64(below));
}

/* clang-format off */
#define LIBM_OPS(X) \
    X(EXPM1, expm1) X(LOG, log) X(LOG1P, log1p) X(LOG2, log2) X(SIN, sin) X(COS, cos) X(TAN, tan) \
    X(ASIN, asin) X(ACOS, acos) X(ATAN, atan) X(SINH, sinh) X(COSH, cosh) X(ASINH, asinh) \
    X(ACOSH, acosh) X(ATANH, atanh) X(ERF, erf) X(LOG10, log10)
#define LIBM_LOOPS(id, name) EACH_FLOAT(FROM_LIBM, name)
#define LIBM_KERNEL(id, name) MAP_KERNEL(id, FLOAT, HEAVY, FOR_FLOATS(name)),

LIBM_OPS(LIBM_LOOPS)
FROM_LIBM(f64, exp)
FROM_LIBM(f64, tanh)
INLINED(moderate_exp, vf32_exp_normal(a))
UNARY_VECTOR(f32, any_exp, vf32_exp(a))
INLINED(tanh, vf32_tanh(a))
INLINED(sigmoid, vf32_sigmoid(a))
UNARY_VECTOR(f64, sigmoid, vf64_sigmoid(a))
INLINED(silu, a * vf32_sigmoid(a))
UNARY_VECTOR(f64, silu, a * vf64_sigmoid(a))
UNARY_VECTOR(f32, softplus,
             vf32_max(a, vf32_splat(0)) + libm_log1p_f32(vf32_exp_negative(-vf32_abs(a))))
UNARY_VECTOR(f64, softplus,
             vf64_max(a, vf64_splat(0)) + libm_log1p_f64(libm_exp_f64(vf64_negative_abs(a))))
INLINED(gelu_erf, vf32_gelu(a))
UNARY_VECTOR(f64, gelu_erf, a * 0.5 * libm_erfc_f64(a * -M_SQRT1_2))
INLINED(gelu_tanh, a * vf32_sigmoid(a * (a * a * (f32)GELU_CUBIC + (f32)GELU_LINEAR)))
UNARY_VECTOR(f64, gelu_tanh, a * vf64_sigmoid(a * (a * a * GELU_CUBIC + GELU_LINEAR)))
VECTOR_LOOP(f32, general_pow, 1, 1, vf32_pow(a, b))
VECTOR_LOOP(f64, general_pow, 1, 1, vf64_pow(a, b))
VECTOR_LOOP(f32, atan2, 1, 1, vf32_atan2(a, b))
VECTOR_LOOP(f64, atan2, 1, 1, libm_atan2_f64(a, b))
VECTOR_LOOP(f32, hypot, 1, 1, libm_hypot_f32(a, b))
VECTOR_LOOP(f64, hypot, 1, 1, libm_hypot_f64(a, b))
VECTOR_LOOP(f32, logaddexp, 1, 1, vf32_logaddexp(a, b))
VECTOR_LOOP(f64, logaddexp, 1, 1, vf64_logaddexp(a, b))
EACH_FLOAT(UNARY, square, a * a)
EACH_FLOAT(UNARY, cube, a * a * a)

/* clang-format on */

CPU_INLINE bool is_moderate(const float *x)
{
    vf32 largest = {0};
    for (int64_t k = 0; k < TOGETHER; k++) {
        largest = vf32_max(vf32_abs(vf32_load(x + k * VF32_LANES)), largest);
    }
    return !vi32_any(largest > EXP_NORMAL_LIMIT);
}

/* Most data stays far from overflow and from subnormal results, and takes a shorter way. */
__attribute__((flatten)) MAP_LOOP(exp_f32)
{
    const int64_t block = TOGETHER * VF32_LANES;
    const float *x = in[0];
    for (int64_t i = 0; i < count; i += block) {
        for (; i + block <= count && is_moderate(x + i); i += block) {
            moderate_exp_f32((float *)out + i, &(const void *){x + i}, block, call);
        }
        if (i < count) {
            any_exp_f32((float *)out + i, &(const void *){x + i}, cpu_min(block, count - i), call);
        }
    }
}

/* clang-format off */
/* Defines NAME_TYPE, which hands over to one of two loops. */
#define EITHER(type, name, condition, yes, no) \
    MAP_LOOP(name##_##type) \
    { \
        typedef type T CPU_UNUSED; \
        ((condition) ? yes##_##type : no##_##type)(out, in, count, call); \
    }

EACH_FLOAT(EITHER, gelu, call->attrs->approximate, gelu_tanh, gelu_erf)
#define EXPONENT_IS(value) (call->inputs[1]->immediate && *(const T *)in[1] == (value))
EACH_FLOAT(EITHER, other_pow, EXPONENT_IS(3), cube, general_pow)
EACH_FLOAT(EITHER, pow, EXPONENT_IS(2), square, other_pow)

static const cpu_kernel kernels[] = {
    LIBM_OPS(LIBM_KERNEL)
    MAP_KERNEL(EXP, FLOAT, HEAVY, FOR_FLOATS(exp)),
    MAP_KERNEL(TANH, FLOAT, HEAVY, FOR_FLOATS(tanh)),
    MAP_KERNEL(SIGMOID, FLOAT, HEAVY, FOR_FLOATS(sigmoid)),
    MAP_KERNEL(SILU, FLOAT, HEAVY, FOR_FLOATS(silu)),
    MAP_KERNEL(SOFTPLUS, FLOAT, HEAVY, FOR_FLOATS(softplus)),
    MAP_KERNEL(GELU, FLOAT, HEAVY, FOR_FLOATS(gelu)),
    MAP_KERNEL(POW, FLOAT, HEAVY, FOR_FLOATS(pow)),
    MAP_KERNEL(ATAN2, FLOAT, HEAVY, FOR_FLOATS(atan2)),
    MAP_KERNEL(HYPOT, FLOAT, HEAVY, FOR_FLOATS(hypot)),
    MAP_KERNEL(LOGADDEXP, FLOAT, HEAVY, FOR_FLOATS(logaddexp)),
};
/* clang-format on */
CPU_KERNEL_GROUP(map_math, kernels)
