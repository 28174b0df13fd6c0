/* Elementwise arithmetic and logic on ints and bools. What could overflow is done unsigned. */
#include "map.h"

static inline i64 divide(i64 a, i64 b)
{
    return b == 0 ? 0 : b == -1 ? (i64)(0 - (u64)a) : a / b;
}

static inline i64 floor_divide(i64 a, i64 b)
{
    return b == 0 || b == -1 ? divide(a, b) : a / b - (a % b != 0 && (a ^ b) < 0);
}

static inline i64 floor_remainder(i64 a, i64 b)
{
    const i64 rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

static inline u64 power(u64 base, u64 exponent)
{
    u64 result = 1;
    for (; exponent != 0; exponent >>= 1, base *= base) {
        result *= exponent & 1 ? base : 1;
    }
    return result;
}

static inline u64 signed_power(i64 base, i64 exponent)
{
    if (exponent < 0) {
        return base == 1 || base == -1 ? power((u64)base, (u64)exponent & 1) : 0;
    }
    return power((u64)base, (u64)exponent);
}

/* NOLINTBEGIN(bugprone-signed-char-misuse): an i8 is a number */
/* clang-format off */
EACH_UNSIGNED(BINARY, add, a + b)
EACH_UNSIGNED(BINARY, sub, a - b)
EACH_UNSIGNED(BINARY, mul, 1U * a * b)
EACH_UNSIGNED(UNARY, square, 1U * a * a)
EACH_UNSIGNED(UNARY, neg, 0U - a)
EACH_UNSIGNED(UNARY, same, a)
EACH_UNSIGNED(UNARY, sign, a != 0)
EACH_SIGNED(UNARY, sign, (a > 0) - (a < 0))
EACH_SIGNED(UNARY, abs, a < 0 ? (T)(0 - (u64)a) : a)
EACH_SIGNED(UNARY, relu, a < 0 ? 0 : a)
EACH_INT(BINARY, maximum, a > b ? a : b)
EACH_INT(BINARY, minimum, a < b ? a : b)

EACH_UNSIGNED(BINARY, bit_and, a & b)
EACH_UNSIGNED(BINARY, bit_or, a | b)
EACH_UNSIGNED(BINARY, bit_xor, a ^ b)
EACH_UNSIGNED(UNARY, bit_not, ~a)
UNARY(u8, logical_not, a ^ 1)

/* A negative count is a large one. */
EACH_UNSIGNED(BINARY, shl, b < TYPE_BITS(T) ? 1U * a << b : 0)
EACH_UNSIGNED(BINARY, shr, b < TYPE_BITS(T) ? a >> b : 0)
EACH_SIGNED(BINARY, shr, a >> (b >= 0 && b < TYPE_BITS(T) ? b : TYPE_BITS(T) - 1))

/* No instruction set has vectors for these, so the narrower ints share the 64-bit loops. */
BINARY(i64, div, divide(a, b))
BINARY(u64, div, b ? a / b : 0)
BINARY(i64, floor_div, floor_divide(a, b))
BINARY(i64, rem, floor_remainder(a, b))
BINARY(u64, rem, b ? a % b : 0)
BINARY(i64, pow, signed_power(a, b))
BINARY(u64, pow, power(a, b))
/* NOLINTEND(bugprone-signed-char-misuse) */

static const cpu_kernel kernels[] = {
    MAP_KERNEL(ADD, INT, LIGHT, FOR_WIDTHS(add)),
    MAP_KERNEL(SUB, INT, LIGHT, FOR_WIDTHS(sub)),
    MAP_KERNEL(MUL, INT, LIGHT, FOR_WIDTHS(mul)),
    MAP_KERNEL(SQUARE, INT, LIGHT, FOR_WIDTHS(square)),
    MAP_KERNEL(NEG, INT, LIGHT, FOR_WIDTHS(neg)),
    MAP_KERNEL(SIGN, INT, LIGHT, FOR_INTS(sign)),
    MAP_KERNEL(ABS, INT, LIGHT, FOR_SIGNED(abs), FOR_UNSIGNED(same)),
    MAP_KERNEL(RELU, INT, LIGHT, FOR_SIGNED(relu), FOR_UNSIGNED(same)),
    MAP_KERNEL(MAXIMUM, BITWISE, LIGHT, FOR_INTS(maximum), FOR_BOOL(maximum)),
    MAP_KERNEL(MINIMUM, BITWISE, LIGHT, FOR_INTS(minimum), FOR_BOOL(minimum)),
    MAP_KERNEL(AND, BITWISE, LIGHT, FOR_WIDTHS(bit_and), FOR_BOOL(bit_and)),
    MAP_KERNEL(OR, BITWISE, LIGHT, FOR_WIDTHS(bit_or), FOR_BOOL(bit_or)),
    MAP_KERNEL(XOR, BITWISE, LIGHT, FOR_WIDTHS(bit_xor), FOR_BOOL(bit_xor)),
    MAP_KERNEL(NOT, BITWISE, LIGHT, FOR_WIDTHS(bit_not), FOR_BOOL(logical_not)),
    MAP_KERNEL(SHL, INT, LIGHT, FOR_WIDTHS(shl)),
    MAP_KERNEL(SHR, INT, LIGHT, FOR_INTS(shr)),
    MAP_KERNEL(DIV, INT, HEAVY, [TN_I64] = div_i64, [TN_U64] = div_u64),
    MAP_KERNEL(FLOOR_DIV, INT, HEAVY, [TN_I64] = floor_div_i64, [TN_U64] = div_u64),
    MAP_KERNEL(REM, INT, HEAVY, [TN_I64] = rem_i64, [TN_U64] = rem_u64),
    MAP_KERNEL(POW, INT, HEAVY, [TN_I64] = pow_i64, [TN_U64] = pow_u64),
};
/* clang-format on */
CPU_KERNEL_GROUP(map_integer, kernels)
