/* The elementwise ops that cost a few instructions, and all of those on ints. `pairs` holds the
 * operands, and applies a function to each of them, as Pairs in map.cuh does. */
#pragma once

#include "element.cuh"

template <class C> DEVICE C maximum(C a, C b)
{
    return a > b || a != a ? a : b;
}

template <class C> DEVICE C minimum(C a, C b)
{
    return a < b || a != a ? a : b;
}

#if GPU_SM >= 80
DEVICE f32 maximum(f32 a, f32 b)
{
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

DEVICE f32 minimum(f32 a, f32 b)
{
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#endif

template <class C> DEVICE bool is_negative(C value)
{
    if constexpr (std::is_signed_v<C>) {
        return value < 0;
    } else {
        return false;
    }
}

template <class C> DEVICE C int_power(C base, C exponent)
{
    if (is_negative(exponent)) {
        return base == 1 ? 1 : base == (C)-1 ? ((exponent & 1) != 0 ? base : 1) : 0;
    }
    Bits<C> result = 1;
    for (Bits<C> square = base, rest = exponent; rest != 0; rest >>= 1, square *= square) {
        result *= (rest & 1) != 0 ? square : 1;
    }
    return (C)result;
}

/* Divides magnitudes, so that MIN / -1 wraps. */
template <class C> DEVICE C int_divide(int op, C a, C b)
{
    using U = Bits<C>;
    if (b == 0) {
        return 0;
    }
    const bool opposite = is_negative(a) != is_negative(b);
    const U size = (is_negative(a) ? 0 - (U)a : (U)a) / (is_negative(b) ? 0 - (U)b : (U)b);
    const U quotient = opposite ? 0 - size : size;
    const U rest = (U)a - quotient * (U)b;
    const bool floors = op != TN_OP_DIV && opposite && rest != 0;
    return (C)(op == TN_OP_REM ? rest + (floors ? (U)b : 0) : quotient - floors);
}

template <class T, class P> DEVICE void int_op(int op, P &pairs)
{
    using C = Value<T>;
    using U = Bits<C>;
    constexpr U width = 8 * sizeof(T);
    switch (op) {
    case TN_OP_ABS:
        return pairs.unary([](C a) { return is_negative(a) ? 0 - (U)a : (U)a; });
    case TN_OP_AND:
        return pairs.binary([](C a, C b) { return a & b; });
    case TN_OP_OR:
        return pairs.binary([](C a, C b) { return a | b; });
    case TN_OP_XOR:
        return pairs.binary([](C a, C b) { return a ^ b; });
    case TN_OP_SHL:
        return pairs.binary([](C a, C b) { return (U)b < width ? (U)a << b : 0; });
    case TN_OP_SHR:
        return pairs.binary([](C a, C b) { return (U)b < width ? a >> b : (C)-is_negative(a); });
    case TN_OP_DIV:
    case TN_OP_FLOOR_DIV:
    case TN_OP_REM:
    case TN_OP_POW:
        return pairs.long_binary(
            [op](C a, C b) { return op == TN_OP_POW ? int_power(a, b) : int_divide(op, a, b); });
    }
}

template <class T, class P> DEVICE void float_op(int op, P &pairs)
{
    using C = Value<T>;
    switch (op) {
    case TN_OP_ABS:
        return pairs.unary([](C a) { return fabs(a); });
    case TN_OP_FLOOR:
        return pairs.unary([](C a) { return floor(a); });
    case TN_OP_CEIL:
        return pairs.unary([](C a) { return ceil(a); });
    case TN_OP_ROUND:
        return pairs.unary([](C a) { return rint(a); });
    case TN_OP_TRUNC:
        return pairs.unary([](C a) { return trunc(a); });
    case TN_OP_LEAKY_RELU: /* with alpha as b */
        return pairs.binary([](C a, C alpha) { return a > 0 ? a : a * alpha; });
    }
}

/* `upper` is clip's, whose lower bound is the second operand. */
template <class T, class P> DEVICE void arithmetic_op(int op, P &pairs, const Value<T> &upper)
{
    using C = Value<T>;
    using W = Wrapping<C>;
    switch (op) {
    case TN_OP_ADD:
        return pairs.binary([](C a, C b) { return (W)a + (W)b; });
    case TN_OP_SUB:
        return pairs.binary([](C a, C b) { return (W)a - (W)b; });
    case TN_OP_MUL:
        return pairs.binary([](C a, C b) { return (W)a * (W)b; });
    case TN_OP_SQUARE:
        return pairs.unary([](C a) { return (W)a * (W)a; });
    case TN_OP_NEG:
        return pairs.unary([](C a) { return -(W)a; });
    case TN_OP_SIGN:
        return pairs.unary([](C a) { return a != a ? a : (C)((a > 0) - is_negative(a)); });
    case TN_OP_MAXIMUM:
        return pairs.binary([](C a, C b) { return maximum(a, b); });
    case TN_OP_MINIMUM:
        return pairs.binary([](C a, C b) { return minimum(a, b); });
    case TN_OP_CLIP:
        return pairs.binary([&](C a, C lower) { return minimum(maximum(a, lower), upper); });
    }
    if constexpr (is_float<T>) {
        float_op<T>(op, pairs);
    } else {
        int_op<T>(op, pairs);
    }
}

/* Whether two values have one of the `relations`. isinf asks that of the `magnitude` of a. */
template <class C> DEVICE bool are_related(int relations, bool magnitude, C a, C b)
{
    if constexpr (is_float<C>) {
        a = magnitude ? fabs(a) : a;
    }
    const int otherwise = is_float<C> && !(a > b) ? GPU_UNORDERED : GPU_GREATER;
    return (relations & (a < b ? GPU_LESS : a == b ? GPU_EQUAL : otherwise)) != 0;
}
