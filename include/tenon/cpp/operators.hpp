/* Operators on tensors, with a number on either side.
 *
 * `a += b` is `a = a + b`: it gives the variable a new tensor, and other copies keep their values.
 * On ints, / truncates and % has the sign of its right operand, as tn_div and tn_rem do. */
#ifndef TENON_CPP_OPERATORS_HPP
#define TENON_CPP_OPERATORS_HPP

#include <tenon/cpp/elementwise.hpp>

namespace tenon
{

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are operators and names */
#define TN_OPERATOR_(symbol, function)                                                             \
    inline Tensor operator symbol(const Tensor &a, const Tensor &b)                                \
    {                                                                                              \
        return function(a, b);                                                                     \
    }                                                                                              \
    inline Tensor operator symbol(const Tensor &a, Scalar b)                                       \
    {                                                                                              \
        return function(a, b);                                                                     \
    }                                                                                              \
    inline Tensor operator symbol(Scalar a, const Tensor &b)                                       \
    {                                                                                              \
        return function(a, b);                                                                     \
    }
#define TN_COMPOUND_(symbol, compound, function)                                                   \
    TN_OPERATOR_(symbol, function)                                                                 \
    inline Tensor &operator compound(Tensor &a, const Tensor &b)                                   \
    {                                                                                              \
        return a = function(a, b);                                                                 \
    }                                                                                              \
    inline Tensor &operator compound(Tensor &a, Scalar b)                                          \
    {                                                                                              \
        return a = function(a, b);                                                                 \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

TN_COMPOUND_(+, +=, add)
TN_COMPOUND_(-, -=, sub)
TN_COMPOUND_(*, *=, mul)
TN_COMPOUND_(/, /=, div)
TN_COMPOUND_(%, %=, rem)
TN_COMPOUND_(&, &=, bitwise_and)
TN_COMPOUND_(|, |=, bitwise_or)
TN_COMPOUND_(^, ^=, bitwise_xor)
TN_COMPOUND_(<<, <<=, shl)
TN_COMPOUND_(>>, >>=, shr)

TN_OPERATOR_(==, eq)
TN_OPERATOR_(!=, ne)
TN_OPERATOR_(<, lt)
TN_OPERATOR_(<=, le)
TN_OPERATOR_(>, gt)
TN_OPERATOR_(>=, ge)

#undef TN_OPERATOR_
#undef TN_COMPOUND_

inline Tensor operator+(const Tensor &x)
{
    return Tensor::share(x.handle());
}

inline Tensor operator-(const Tensor &x)
{
    return neg(x);
}

inline Tensor operator~(const Tensor &x)
{
    return bitwise_not(x);
}

/* True where an element is zero or false. */
inline Tensor operator!(const Tensor &x)
{
    return x.dtype() == TN_BOOL ? bitwise_not(x) : eq(x, 0);
}

} // namespace tenon
#endif
