/* The elementwise ops of <tenon/ops.h>, without the tn_. Either operand of a binary op may be a
 * number. C++ reserves and, or, xor and not, so those are bitwise_and and so on. */
#ifndef TENON_CPP_ELEMENTWISE_HPP
#define TENON_CPP_ELEMENTWISE_HPP

#include <tenon/cpp/tensor.hpp>
#include <tenon/ops.h>

namespace tenon
{

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are the names of functions */
#define TN_UNARY_(name, function)                                                                  \
    inline Tensor name(const Tensor &x)                                                            \
    {                                                                                              \
        return Tensor::adopt(function(x.handle()));                                                \
    }

/* The form of a binary op with two tensors, and those with a number on its right and on its left.
 */
#define TN_TENSORS_(name, function)                                                                \
    inline Tensor name(const Tensor &a, const Tensor &b)                                           \
    {                                                                                              \
        return Tensor::adopt(function(a.handle(), b.handle()));                                    \
    }
#define TN_RIGHT_(name, function)                                                                  \
    inline Tensor name(const Tensor &a, Scalar b)                                                  \
    {                                                                                              \
        return Tensor::adopt(function(a.handle(), b.get()));                                       \
    }
#define TN_LEFT_(name, function)                                                                   \
    inline Tensor name(Scalar a, const Tensor &b)                                                  \
    {                                                                                              \
        return Tensor::adopt(function(a.get(), b.handle()));                                       \
    }

/* Where C lacks a form, the operands change places, or the number becomes a tensor. */
#define TN_LEFT_AS_(name, mirrored)                                                                \
    inline Tensor name(Scalar a, const Tensor &b)                                                  \
    {                                                                                              \
        return mirrored(b, a);                                                                     \
    }
#define TN_LEFT_TENSOR_(name)                                                                      \
    inline Tensor name(Scalar a, const Tensor &b)                                                  \
    {                                                                                              \
        return name(detail::beside(b, a), b);                                                      \
    }
#define TN_BINARY_(name, function)                                                                 \
    TN_TENSORS_(name, function)                                                                    \
    TN_LEFT_TENSOR_(name)                                                                          \
    inline Tensor name(const Tensor &a, Scalar b)                                                  \
    {                                                                                              \
        return name(a, detail::beside(a, b));                                                      \
    }
#define TN_SCALAR_(name)                                                                           \
    TN_TENSORS_(name, tn_##name)                                                                   \
    TN_RIGHT_(name, tn_##name##_scalar)
/* NOLINTEND(bugprone-macro-parentheses) */

TN_UNARY_(exp, tn_exp)
TN_UNARY_(expm1, tn_expm1)
TN_UNARY_(log, tn_log)
TN_UNARY_(log1p, tn_log1p)
TN_UNARY_(log2, tn_log2)
TN_UNARY_(log10, tn_log10)
TN_UNARY_(sqrt, tn_sqrt)
TN_UNARY_(rsqrt, tn_rsqrt)
TN_UNARY_(recip, tn_recip)
TN_UNARY_(sin, tn_sin)
TN_UNARY_(cos, tn_cos)
TN_UNARY_(tan, tn_tan)
TN_UNARY_(asin, tn_asin)
TN_UNARY_(acos, tn_acos)
TN_UNARY_(atan, tn_atan)
TN_UNARY_(sinh, tn_sinh)
TN_UNARY_(cosh, tn_cosh)
TN_UNARY_(tanh, tn_tanh)
TN_UNARY_(asinh, tn_asinh)
TN_UNARY_(acosh, tn_acosh)
TN_UNARY_(atanh, tn_atanh)
TN_UNARY_(erf, tn_erf)
TN_UNARY_(floor, tn_floor)
TN_UNARY_(ceil, tn_ceil)
TN_UNARY_(round, tn_round)
TN_UNARY_(trunc, tn_trunc)
TN_UNARY_(isnan, tn_isnan)
TN_UNARY_(isinf, tn_isinf)
TN_UNARY_(signbit, tn_signbit)
TN_UNARY_(abs, tn_abs)
TN_UNARY_(neg, tn_neg)
TN_UNARY_(sign, tn_sign)
TN_UNARY_(square, tn_square)
TN_UNARY_(relu, tn_relu)
TN_UNARY_(sigmoid, tn_sigmoid)
TN_UNARY_(silu, tn_silu)
TN_UNARY_(softplus, tn_softplus)
TN_UNARY_(mish, tn_mish)
TN_UNARY_(bitwise_not, tn_not)

TN_SCALAR_(add)
TN_SCALAR_(sub)
TN_SCALAR_(mul)
TN_SCALAR_(div)
TN_SCALAR_(floor_div)
TN_SCALAR_(rem)
TN_SCALAR_(pow)
TN_SCALAR_(maximum)
TN_SCALAR_(minimum)
TN_SCALAR_(atan2)
TN_SCALAR_(eq)
TN_SCALAR_(ne)
TN_SCALAR_(lt)
TN_SCALAR_(le)
TN_SCALAR_(gt)
TN_SCALAR_(ge)

TN_LEFT_(sub, tn_scalar_sub)
TN_LEFT_(div, tn_scalar_div)
TN_LEFT_(pow, tn_scalar_pow)
TN_LEFT_AS_(add, add)
TN_LEFT_AS_(mul, mul)
TN_LEFT_AS_(maximum, maximum)
TN_LEFT_AS_(minimum, minimum)
TN_LEFT_AS_(eq, eq)
TN_LEFT_AS_(ne, ne)
TN_LEFT_AS_(lt, gt)
TN_LEFT_AS_(le, ge)
TN_LEFT_AS_(gt, lt)
TN_LEFT_AS_(ge, le)
TN_LEFT_TENSOR_(floor_div)
TN_LEFT_TENSOR_(rem)
TN_LEFT_TENSOR_(atan2)

TN_BINARY_(hypot, tn_hypot)
TN_BINARY_(logaddexp, tn_logaddexp)
TN_BINARY_(copysign, tn_copysign)
TN_BINARY_(nextafter, tn_nextafter)
TN_BINARY_(shl, tn_shl)
TN_BINARY_(shr, tn_shr)
TN_BINARY_(bitwise_and, tn_and)
TN_BINARY_(bitwise_or, tn_or)
TN_BINARY_(bitwise_xor, tn_xor)

#undef TN_UNARY_
#undef TN_TENSORS_
#undef TN_RIGHT_
#undef TN_LEFT_
#undef TN_LEFT_AS_
#undef TN_LEFT_TENSOR_
#undef TN_BINARY_
#undef TN_SCALAR_

/* A bound may be std::nullopt. */
inline Tensor clip(const Tensor &x, Scalar low, Scalar high)
{
    return Tensor::adopt(tn_clip(x.handle(), low.get(), high.get()));
}

inline Tensor leaky_relu(const Tensor &x, double alpha = 0.01)
{
    return Tensor::adopt(tn_leaky_relu(x.handle(), alpha));
}

inline Tensor gelu(const Tensor &x, bool approximate = false)
{
    return Tensor::adopt(tn_gelu(x.handle(), approximate));
}

inline Tensor where(const Tensor &condition, const Tensor &a, const Tensor &b)
{
    return Tensor::adopt(tn_where(condition.handle(), a.handle(), b.handle()));
}

inline Tensor where(const Tensor &condition, const Tensor &a, Scalar b)
{
    return where(condition, a, detail::beside(a, b));
}

inline Tensor where(const Tensor &condition, Scalar a, const Tensor &b)
{
    return where(condition, detail::beside(b, a), b);
}

inline Tensor cast(const Tensor &x, tn_dtype dtype)
{
    return Tensor::adopt(tn_cast(x.handle(), dtype));
}

inline Tensor cast(const Tensor &x, tn_dtype dtype, bool saturate)
{
    return Tensor::adopt(tn_cast_with(x.handle(), dtype, saturate));
}

} // namespace tenon
#endif
