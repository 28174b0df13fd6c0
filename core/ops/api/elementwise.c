/* The public functions of the elementwise ops. The three that take most of the calls are flattened:
 * the compiler inlines the whole general path into each, for its own count of inputs. */
#include "ops/run/dispatch.h"

#include <tenon/ops.h>

static NOINLINE FLATTEN tn_tensor *unary(const tn_tensor *x, tn_op op)
{
    return op_elementwise_result(op, TN_SIDE_NONE, INPUTS(x), NULL);
}

static NOINLINE FLATTEN tn_tensor *binary(const tn_tensor *a, const tn_tensor *b, tn_op op)
{
    return op_elementwise_result(op, TN_SIDE_NONE, INPUTS(a, b), NULL);
}

static NOINLINE FLATTEN tn_tensor *with_scalar(const tn_tensor *x, tn_scalar value, tn_op op,
                                               tn_side side)
{
    op_args args;
    args.value = value;
    return op_elementwise_result(op, side, INPUTS(x), &args);
}

#define UNARY(name, OP)                                                                            \
    tn_tensor *tn_##name(const tn_tensor *x)                                                       \
    {                                                                                              \
        return unary(x, TN_OP_##OP);                                                               \
    }
#define BINARY(name, OP)                                                                           \
    tn_tensor *tn_##name(const tn_tensor *a, const tn_tensor *b)                                   \
    {                                                                                              \
        return binary(a, b, TN_OP_##OP);                                                           \
    }
#define BINARY_AND_SCALAR(name, OP)                                                                \
    BINARY(name, OP)                                                                               \
    tn_tensor *tn_##name##_scalar(const tn_tensor *a, tn_scalar b)                                 \
    {                                                                                              \
        return with_scalar(a, b, TN_OP_##OP, TN_SIDE_RIGHT);                                       \
    }
#define BINARY_AND_BOTH_SCALARS(name, OP)                                                          \
    BINARY_AND_SCALAR(name, OP)                                                                    \
    tn_tensor *tn_scalar_##name(tn_scalar a, const tn_tensor *b)                                   \
    {                                                                                              \
        return with_scalar(b, a, TN_OP_##OP, TN_SIDE_LEFT);                                        \
    }

UNARY(exp, EXP)
UNARY(expm1, EXPM1)
UNARY(log, LOG)
UNARY(log1p, LOG1P)
UNARY(log2, LOG2)
UNARY(log10, LOG10)
UNARY(sqrt, SQRT)
UNARY(rsqrt, RSQRT)
UNARY(recip, RECIP)
UNARY(sin, SIN)
UNARY(cos, COS)
UNARY(tan, TAN)
UNARY(asin, ASIN)
UNARY(acos, ACOS)
UNARY(atan, ATAN)
UNARY(sinh, SINH)
UNARY(cosh, COSH)
UNARY(tanh, TANH)
UNARY(asinh, ASINH)
UNARY(acosh, ACOSH)
UNARY(atanh, ATANH)
UNARY(erf, ERF)
UNARY(floor, FLOOR)
UNARY(ceil, CEIL)
UNARY(round, ROUND)
UNARY(trunc, TRUNC)
UNARY(isnan, ISNAN)
UNARY(isinf, ISINF)
UNARY(signbit, SIGNBIT)
UNARY(abs, ABS)
UNARY(neg, NEG)
UNARY(sign, SIGN)
UNARY(square, SQUARE)
UNARY(relu, RELU)
UNARY(sigmoid, SIGMOID)
UNARY(silu, SILU)
UNARY(softplus, SOFTPLUS)
UNARY(mish, MISH)
UNARY(not, NOT)
BINARY(and, AND)
BINARY(or, OR)
BINARY(xor, XOR)
BINARY(shl, SHL)
BINARY(shr, SHR)
BINARY(hypot, HYPOT)
BINARY(logaddexp, LOGADDEXP)
BINARY(copysign, COPYSIGN)
BINARY(nextafter, NEXTAFTER)
BINARY_AND_SCALAR(add, ADD)
BINARY_AND_SCALAR(mul, MUL)
BINARY_AND_SCALAR(floor_div, FLOOR_DIV)
BINARY_AND_SCALAR(rem, REM)
BINARY_AND_SCALAR(maximum, MAXIMUM)
BINARY_AND_SCALAR(minimum, MINIMUM)
BINARY_AND_SCALAR(atan2, ATAN2)
BINARY_AND_SCALAR(eq, EQ)
BINARY_AND_SCALAR(ne, NE)
BINARY_AND_SCALAR(lt, LT)
BINARY_AND_SCALAR(le, LE)
BINARY_AND_SCALAR(gt, GT)
BINARY_AND_SCALAR(ge, GE)
BINARY_AND_BOTH_SCALARS(sub, SUB)
BINARY_AND_BOTH_SCALARS(div, DIV)
BINARY_AND_BOTH_SCALARS(pow, POW)

tn_tensor *tn_where(const tn_tensor *condition, const tn_tensor *a, const tn_tensor *b)
{
    return op_result(TN_OP_WHERE, INPUTS(condition, a, b), NULL);
}

tn_tensor *tn_clip(const tn_tensor *x, tn_scalar min, tn_scalar max)
{
    return op_result(TN_OP_CLIP, INPUTS(x), &(op_args){.attrs = {.min = min, .max = max}});
}

tn_tensor *tn_cast_with(const tn_tensor *x, tn_dtype dtype, bool saturate)
{
    return op_result(TN_OP_CAST, INPUTS(x), &(op_args){.dtype = dtype, .attrs.saturate = saturate});
}

tn_tensor *tn_cast(const tn_tensor *x, tn_dtype dtype)
{
    return tn_cast_with(x, dtype, true);
}

tn_tensor *tn_leaky_relu(const tn_tensor *x, double alpha)
{
    return op_result(TN_OP_LEAKY_RELU, INPUTS(x), &(op_args){.attrs.alpha = alpha});
}

tn_tensor *tn_gelu(const tn_tensor *x, bool approximate)
{
    return op_result(TN_OP_GELU, INPUTS(x), &(op_args){.attrs.approximate = approximate});
}
