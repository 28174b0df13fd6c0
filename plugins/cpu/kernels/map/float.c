/* Elementwise arithmetic on floats. */
#include <math.h>

#include "map.h"

/* The libm function for the type of `x`. */
#define MATH(function, x) _Generic(x, float : function##f, double : (function))(x)

/* fmod is slow. For f32 values with a modest quotient, each step here is as exact in f64. */
static inline double truncated_remainder(double a, double b, bool from_f32)
{
    const double quotient = a / b;
    return from_f32 && fabs(quotient) < 0x1p24 && isfinite(b) ? a - (int32_t)quotient * b
                                                              : fmod(a, b);
}

static inline double floor_remainder(double a, double b, bool from_f32)
{
    const double rest = truncated_remainder(a, b, from_f32);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

/* a / b may round up to a whole number, so the quotient comes from the remainder. */
static inline double floor_divide(double a, double b, bool from_f32)
{
    if (b == 0) {
        return a / b;
    }
    const double rest = truncated_remainder(a, b, from_f32);
    const double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0) {
        return copysign(0, a / b);
    }
    const double below = floor(quotient);
    return quotient - below > 0.5 ? below + 1 : below;
}

/* clang-format off */
EACH_FLOAT(BINARY, add, a + b)
EACH_FLOAT(BINARY, sub, a - b)
EACH_FLOAT(BINARY, mul, a * b)
EACH_FLOAT(BINARY, div, a / b)
EACH_FLOAT(BINARY, floor_div, floor_divide(a, b, sizeof(T) == 4))
EACH_FLOAT(BINARY, rem, floor_remainder(a, b, sizeof(T) == 4))
EACH_FLOAT(BINARY, maximum, (isnan(a) | (a > b)) ? a : b)
EACH_FLOAT(BINARY, minimum, (isnan(a) | (a < b)) ? a : b)
EACH_FLOAT(UNARY, abs, MATH(fabs, a))
EACH_FLOAT(UNARY, neg, -a)
EACH_FLOAT(UNARY, sign, isnan(a) ? a : (T)(a > 0) - (T)(a < 0))
EACH_FLOAT(UNARY, square, a * a)
EACH_FLOAT(UNARY, sqrt, MATH(sqrt, a))
EACH_FLOAT(UNARY, rsqrt, 1 / MATH(sqrt, a))
EACH_FLOAT(UNARY, recip, 1 / a)
EACH_FLOAT(UNARY, floor, MATH(floor, a))
EACH_FLOAT(UNARY, ceil, MATH(ceil, a))
EACH_FLOAT(UNARY, round, MATH(rint, a))
EACH_FLOAT(UNARY, trunc, MATH(trunc, a))
EACH_FLOAT(UNARY, relu, a <= 0 ? 0 : a)
EACH_FLOAT(WITH_PARAMETERS, leaky_relu, attrs->alpha, 0, a > 0 ? a : a * p)

static const cpu_kernel kernels[] = {
    MAP_KERNEL(ADD, FLOAT, LIGHT, FOR_FLOATS(add)),
    MAP_KERNEL(SUB, FLOAT, LIGHT, FOR_FLOATS(sub)),
    MAP_KERNEL(MUL, FLOAT, LIGHT, FOR_FLOATS(mul)),
    MAP_KERNEL(DIV, FLOAT, LIGHT, FOR_FLOATS(div)),
    MAP_KERNEL(FLOOR_DIV, FLOAT, HEAVY, FOR_FLOATS(floor_div)),
    MAP_KERNEL(REM, FLOAT, HEAVY, FOR_FLOATS(rem)),
    MAP_KERNEL(MAXIMUM, FLOAT, LIGHT, FOR_FLOATS(maximum)),
    MAP_KERNEL(MINIMUM, FLOAT, LIGHT, FOR_FLOATS(minimum)),
    MAP_KERNEL(ABS, FLOAT, LIGHT, FOR_FLOATS(abs)),
    MAP_KERNEL(NEG, FLOAT, LIGHT, FOR_FLOATS(neg)),
    MAP_KERNEL(SIGN, FLOAT, LIGHT, FOR_FLOATS(sign)),
    MAP_KERNEL(SQUARE, FLOAT, LIGHT, FOR_FLOATS(square)),
    MAP_KERNEL(SQRT, FLOAT, HEAVY, FOR_FLOATS(sqrt)),
    MAP_KERNEL(RSQRT, FLOAT, HEAVY, FOR_FLOATS(rsqrt)),
    MAP_KERNEL(RECIP, FLOAT, LIGHT, FOR_FLOATS(recip)),
    MAP_KERNEL(FLOOR, FLOAT, LIGHT, FOR_FLOATS(floor)),
    MAP_KERNEL(CEIL, FLOAT, LIGHT, FOR_FLOATS(ceil)),
    MAP_KERNEL(ROUND, FLOAT, LIGHT, FOR_FLOATS(round)),
    MAP_KERNEL(TRUNC, FLOAT, LIGHT, FOR_FLOATS(trunc)),
    MAP_KERNEL(RELU, FLOAT, LIGHT, FOR_FLOATS(relu)),
    MAP_KERNEL(LEAKY_RELU, FLOAT, LIGHT, FOR_FLOATS(leaky_relu)),
};
/* clang-format on */
CPU_KERNEL_GROUP(map_float, kernels)
