/* The elementwise ops on floats that cost many instructions. */
#pragma once

#include "trigonometry.cuh"

DEVICE f32 inverse_root(f32 x)
{
    return rsqrtf(x);
}

DEVICE f64 inverse_root(f64 x)
{
    return rsqrt(x);
}

/* Python's floor division or remainder. The quotient comes from the exact remainder, since a / b
 * may round up to a whole number, and is worked out in f64 so that f32 rounds once. */
template <class C> DEVICE C floored(int op, C a, C b)
{
    const C rest = fmod(a, b);
    const bool opposite = rest != 0 && (rest < 0) != (b < 0);
    if (op == TN_OP_REM) {
        return rest == 0 ? copysign((C)0, b) : opposite ? rest + b : rest;
    }
    const f64 quotient = ((f64)a - rest) / b - (opposite ? 1 : 0), whole = floor(quotient);
    if (b == 0 || quotient == 0) {
        return b == 0 ? a / b : copysign((C)0, a / b);
    }
    return (C)(quotient - whole > 0.5 ? whole + 1 : whole);
}

template <class C> DEVICE C rare_function(int op, C a, C b)
{
    switch (op) {
    case TN_OP_EXPM1:
        return expm1(a);
    case TN_OP_LOG1P:
        return log1p(a);
    case TN_OP_LOG2:
        return log2(a);
    case TN_OP_ASIN:
        return asin(a);
    case TN_OP_ACOS:
        return acos(a);
    case TN_OP_ATAN:
        return atan(a);
    case TN_OP_SINH:
        return sinh(a);
    case TN_OP_COSH:
        return cosh(a);
    case TN_OP_ASINH:
        return asinh(a);
    case TN_OP_ACOSH:
        return acosh(a);
    case TN_OP_ATANH:
        return atanh(a);
    case TN_OP_SOFTPLUS:
        return (a > 0 ? a : 0) + log1p(exp(-fabs(a)));
    case TN_OP_POW:
        return pow(a, b);
    case TN_OP_ATAN2:
        return atan2(a, b);
    case TN_OP_FLOOR_DIV:
    case TN_OP_REM:
        return floored(op, a, b);
    case TN_OP_SIN:
    case TN_OP_COS:
    case TN_OP_TAN:
        return trigonometric(op, a);
    }
    return (C)NAN;
}

template <class C> DEVICE C gelu_by_tanh(C x)
{
    const C inner = (C)0.79788456080286535588 * (x + (C)0.044715 * x * x * x);
    return (C)0.5 * x * (1 + tanh(inner));
}

/* The functions that networks spend their time in, apart from the rest so that they need fewer
 * registers. `pairs` is as in arithmetic.cuh, and `approximate` is gelu's. */
template <class C, class P> DEVICE void common_op(int op, bool approximate, P &pairs)
{
    switch (op) {
    case TN_OP_EXP:
        return pairs.unary([](C a) { return exp(a); });
    case TN_OP_LOG:
        return pairs.unary([](C a) { return log(a); });
    case TN_OP_SQRT:
        return pairs.unary([](C a) { return sqrt(a); });
    case TN_OP_RSQRT:
        return pairs.unary([](C a) { return inverse_root(a); });
    case TN_OP_TANH:
        return pairs.unary([](C a) { return tanh(a); });
    case TN_OP_ERF:
        return pairs.unary([](C a) { return erf(a); });
    case TN_OP_GELU:
        if (approximate) {
            return pairs.unary([](C a) { return gelu_by_tanh(a); });
        }
        return pairs.unary(
            [](C a) { return (C)0.5 * a * (1 + erf(a * (C)0.70710678118654752440)); });
    case TN_OP_DIV:
        return pairs.binary([](C a, C b) { return a / b; });
    case TN_OP_SIGMOID:
    case TN_OP_SILU:
        return pairs.unary([&](C a) { return (op == TN_OP_SILU ? a : 1) / (1 + exp(-a)); });
    }
}
