/* The standard's elementwise functions and matmul, and the ops that they run. */
#ifndef PYTHON_ELEMENTWISE_H
#define PYTHON_ELEMENTWISE_H

#include "ops/apply.h"

/* X(name, op, traits) */
#define UNARY_FUNCTIONS(X)                                                                         \
    X(abs, tn_abs, 0)                                                                              \
    X(acos, tn_acos, TO_FLOAT)                                                                     \
    X(acosh, tn_acosh, TO_FLOAT)                                                                   \
    X(asin, tn_asin, TO_FLOAT)                                                                     \
    X(asinh, tn_asinh, TO_FLOAT)                                                                   \
    X(atan, tn_atan, TO_FLOAT)                                                                     \
    X(atanh, tn_atanh, TO_FLOAT)                                                                   \
    X(bitwise_invert, tn_not, 0)                                                                   \
    X(ceil, tn_ceil, KEEPS_INTS)                                                                   \
    X(conj, copy_tensor, 0)                                                                        \
    X(cos, tn_cos, TO_FLOAT)                                                                       \
    X(cosh, tn_cosh, TO_FLOAT)                                                                     \
    X(exp, tn_exp, TO_FLOAT)                                                                       \
    X(expm1, tn_expm1, TO_FLOAT)                                                                   \
    X(floor, tn_floor, KEEPS_INTS)                                                                 \
    X(imag, tn_zeros_like, 0)                                                                      \
    X(isfinite, is_finite, 0)                                                                      \
    X(isinf, is_infinite, 0)                                                                       \
    X(isnan, is_nan, 0)                                                                            \
    X(log, tn_log, TO_FLOAT)                                                                       \
    X(log10, tn_log10, TO_FLOAT)                                                                   \
    X(log1p, tn_log1p, TO_FLOAT)                                                                   \
    X(log2, tn_log2, TO_FLOAT)                                                                     \
    X(logical_not, logical_not, 0)                                                                 \
    X(negative, tn_neg, 0)                                                                         \
    X(positive, copy_tensor, 0)                                                                    \
    X(real, tn_clone, 0)                                                                           \
    X(reciprocal, tn_recip, TO_FLOAT)                                                              \
    X(round, tn_round, KEEPS_INTS)                                                                 \
    X(sign, tn_sign, 0)                                                                            \
    X(signbit, tn_signbit, TO_FLOAT)                                                               \
    X(sin, tn_sin, TO_FLOAT)                                                                       \
    X(sinh, tn_sinh, TO_FLOAT)                                                                     \
    X(sqrt, tn_sqrt, TO_FLOAT)                                                                     \
    X(square, tn_square, 0)                                                                        \
    X(tan, tn_tan, TO_FLOAT)                                                                       \
    X(tanh, tn_tanh, TO_FLOAT)                                                                     \
    X(trunc, tn_trunc, KEEPS_INTS)

/* X(name, op, its form with a scalar on the right, that with one on the left, traits) */
#define BINARY_FUNCTIONS(X)                                                                        \
    X(add, tn_add, tn_add_scalar, NULL, COMMUTES)                                                  \
    X(atan2, tn_atan2, tn_atan2_scalar, NULL, TO_FLOAT)                                            \
    X(bitwise_and, tn_and, NULL, NULL, 0)                                                          \
    X(bitwise_left_shift, tn_shl, NULL, NULL, 0)                                                   \
    X(bitwise_or, tn_or, NULL, NULL, 0)                                                            \
    X(bitwise_right_shift, tn_shr, NULL, NULL, 0)                                                  \
    X(bitwise_xor, tn_xor, NULL, NULL, 0)                                                          \
    X(copysign, tn_copysign, NULL, NULL, TO_FLOAT)                                                 \
    X(divide, tn_div, tn_div_scalar, tn_scalar_div, TO_FLOAT)                                      \
    X(equal, tn_eq, tn_eq_scalar, NULL, COMPARES)                                                  \
    X(floor_divide, floor_divide, floor_divide_scalar, NULL, 0)                                    \
    X(greater, tn_gt, tn_gt_scalar, NULL, COMPARES)                                                \
    X(greater_equal, tn_ge, tn_ge_scalar, NULL, COMPARES)                                          \
    X(hypot, tn_hypot, NULL, NULL, TO_FLOAT)                                                       \
    X(less, tn_lt, tn_lt_scalar, NULL, COMPARES)                                                   \
    X(less_equal, tn_le, tn_le_scalar, NULL, COMPARES)                                             \
    X(logaddexp, tn_logaddexp, NULL, NULL, TO_FLOAT)                                               \
    X(logical_and, logical_and, NULL, NULL, 0)                                                     \
    X(logical_or, logical_or, NULL, NULL, 0)                                                       \
    X(logical_xor, logical_xor, NULL, NULL, 0)                                                     \
    X(matmul, tn_matmul, NULL, NULL, 0)                                                            \
    X(maximum, tn_maximum, tn_maximum_scalar, NULL, COMMUTES)                                      \
    X(minimum, tn_minimum, tn_minimum_scalar, NULL, COMMUTES)                                      \
    X(multiply, tn_mul, tn_mul_scalar, NULL, COMMUTES)                                             \
    X(nextafter, tn_nextafter, NULL, NULL, TO_FLOAT)                                               \
    X(not_equal, tn_ne, tn_ne_scalar, NULL, COMPARES)                                              \
    X(pow, tn_pow, tn_pow_scalar, tn_scalar_pow, 0)                                                \
    X(remainder, tn_rem, tn_rem_scalar, NULL, 0)                                                   \
    X(subtract, tn_sub, tn_sub_scalar, tn_scalar_sub, 0)

#define DECLARE_UNARY(name, ...) extern const unary_function name##_function;
#define DECLARE_BINARY(name, ...) extern const binary_function name##_function;
UNARY_FUNCTIONS(DECLARE_UNARY)
BINARY_FUNCTIONS(DECLARE_BINARY)

#endif
