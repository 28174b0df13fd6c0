/* Gradients of the elementwise ops. Where one has a kink, these choose as PyTorch does. */
#include "autodiff/rules/rules.h"

#include <math.h>

/* For an op whose derivative is simplest in its result. */
static tn_tensor *from_result(step *s, int32_t index)
{
    (void)index;
    const tn_tensor *y = s->y[0];
    switch (s->op) {
    case TN_OP_EXP:
        return tn_mul(s->g, y);
    case TN_OP_SQRT:
        return tn_div(s->g, times(y, 2));
    case TN_OP_RSQRT:
        return tn_mul(s->g, tn_mul(times(y, -0.5), tn_square(y)));
    case TN_OP_RECIP:
        return tn_mul(s->g, tn_neg(tn_square(y)));
    case TN_OP_TAN:
        return tn_mul(s->g, plus(tn_square(y), 1));
    case TN_OP_TANH:
        return tn_mul(s->g, one_minus(tn_square(y)));
    case TN_OP_SIGMOID:
        return tn_mul(s->g, tn_mul(y, one_minus(y)));
    default: /* relu */
        return tn_where(tn_le_scalar(y, TN_INT(0)), constant(s, 0), s->g);
    }
}

static tn_tensor *gelu_slope(const tn_tensor *x, bool approximate)
{
    tn_tensor *squared = tn_square(x);
    if (!approximate) {
        tn_tensor *density = times(tn_exp(times(squared, -0.5)), M_2_SQRTPI * M_SQRT1_2 / 2);
        return tn_add(plus(times(tn_erf(times(x, M_SQRT1_2)), 0.5), 0.5), tn_mul(x, density));
    }
    double scale = sqrt(M_2_PI);
    tn_tensor *gate = tn_tanh(tn_mul(x, plus(times(squared, 0.044715 * scale), scale)));
    tn_tensor *inner_slope = plus(times(squared, 3 * 0.044715 * scale), scale);
    return times(tn_add(plus(gate, 1), tn_mul(tn_mul(x, one_minus(tn_square(gate))), inner_slope)),
                 0.5);
}

static tn_tensor *slope(const step *s, const tn_tensor *x)
{
    switch (s->op) {
    case TN_OP_EXPM1:
        return tn_exp(x);
    case TN_OP_LOG:
        return tn_recip(x);
    case TN_OP_LOG1P:
        return tn_recip(plus(x, 1));
    case TN_OP_LOG2:
        return tn_scalar_div(TN_FLOAT(M_LOG2E), x);
    case TN_OP_SIN:
        return tn_cos(x);
    case TN_OP_COS:
        return tn_neg(tn_sin(x));
    case TN_OP_ASIN:
        return tn_rsqrt(one_minus(tn_square(x)));
    case TN_OP_ACOS:
        return tn_neg(tn_rsqrt(one_minus(tn_square(x))));
    case TN_OP_ATAN:
        return tn_recip(plus(tn_square(x), 1));
    case TN_OP_SINH:
        return tn_cosh(x);
    case TN_OP_COSH:
        return tn_sinh(x);
    case TN_OP_ASINH:
        return tn_rsqrt(plus(tn_square(x), 1));
    case TN_OP_ACOSH:
        return tn_rsqrt(plus(tn_square(x), -1));
    case TN_OP_ATANH:
        return tn_recip(one_minus(tn_square(x)));
    case TN_OP_ERF:
        return times(tn_exp(tn_neg(tn_square(x))), M_2_SQRTPI);
    case TN_OP_ABS:
        return tn_sign(x);
    case TN_OP_SQUARE:
        return times(x, 2);
    case TN_OP_SOFTPLUS:
        return tn_sigmoid(x);
    case TN_OP_LEAKY_RELU:
        return tn_where(tn_gt_scalar(x, TN_INT(0)), constant(s, 1),
                        constant(s, s->args->attrs.alpha));
    case TN_OP_GELU:
        return gelu_slope(x, s->args->attrs.approximate);
    default: { /* silu */
        tn_tensor *gate = tn_sigmoid(x);
        return tn_mul(gate, plus(tn_mul(x, one_minus(gate)), 1));
    }
    }
}

static tn_tensor *from_input(step *s, int32_t index)
{
    return tn_mul(s->g, slope(s, s->x[index]));
}

static tn_tensor *flat(step *s, int32_t index)
{
    return filled(s, operand_shape(s, index), 0);
}

static tn_tensor *linear_in_both(step *s, int32_t index)
{
    bool negated = s->op == TN_OP_NEG || (s->op == TN_OP_SUB && index == 1);
    return negated ? tn_neg(s->g) : tn_clone(s->g);
}

static tn_tensor *product(step *s, int32_t index)
{
    return s->node->side ? tn_mul_scalar(s->g, s->args->value) : tn_mul(s->g, s->x[1 - index]);
}

static tn_tensor *quotient(step *s, int32_t index)
{
    tn_tensor *share = tn_div(s->g, s->x[1]);
    return index == 0 ? share : tn_neg(tn_mul(share, tn_div(s->x[0], s->x[1])));
}

static tn_tensor *rest(step *s, int32_t index)
{
    return index == 0 ? tn_clone(s->g) : tn_neg(tn_mul(s->g, tn_floor_div(s->x[0], s->x[1])));
}

static tn_tensor *power(step *s, int32_t index)
{
    const tn_tensor *a = s->x[0];
    const tn_tensor *b = s->x[1];
    tn_tensor *is_flat = index == 0 ? is_zero(b) : tn_and(is_zero(a), tn_ge_scalar(b, TN_INT(0)));
    tn_tensor *rate =
        index == 0 ? tn_mul(b, tn_pow(a, plus(b, -1))) : tn_mul(tn_pow(a, b), tn_log(a));
    return tn_where(is_flat, constant(s, 0), tn_mul(s->g, rate));
}

/* A tie gives each side half. */
static tn_tensor *extreme(step *s, int32_t index)
{
    const tn_tensor *own = s->x[index];
    const tn_tensor *other = s->x[1 - index];
    tn_tensor *loses = s->op == TN_OP_MAXIMUM ? tn_lt(own, other) : tn_gt(own, other);
    return tn_where(loses, constant(s, 0), tn_where(tn_eq(own, other), times(s->g, 0.5), s->g));
}

static tn_tensor *angle(step *s, int32_t index)
{
    tn_tensor *squared = tn_add(tn_square(s->x[0]), tn_square(s->x[1]));
    return tn_div(tn_mul(s->g, index == 0 ? s->x[1] : tn_neg(s->x[0])), squared);
}

static tn_tensor *choice(step *s, int32_t index)
{
    tn_tensor *zero = constant(s, 0);
    return index == 1 ? tn_where(s->x[0], s->g, zero) : tn_where(s->x[0], zero, s->g);
}

static tn_tensor *clipped(step *s, int32_t index)
{
    const tn_attrs *attrs = &s->args->attrs;
    tn_tensor *g = tn_clone(s->g);
    g = attrs->min.type ? only_where(s, tn_ge_scalar(s->x[index], attrs->min), g) : g;
    return attrs->max.type ? only_where(s, tn_le_scalar(s->x[index], attrs->max), g) : g;
}

#define BY_RESULT(OP)                                                                              \
    {                                                                                              \
        TN_OP_##OP, from_result, {Y}, true                                                         \
    }
#define BY_INPUT(OP)                                                                               \
    {                                                                                              \
        TN_OP_##OP, from_input, {X0}, true                                                         \
    }

/* clang-format off */
const gradient_rule elementwise_rules[] = {
    BY_RESULT(EXP), BY_RESULT(SQRT), BY_RESULT(RSQRT), BY_RESULT(RECIP), BY_RESULT(TAN),
    BY_RESULT(TANH), BY_RESULT(SIGMOID),
    BY_INPUT(EXPM1), BY_INPUT(LOG), BY_INPUT(LOG1P), BY_INPUT(LOG2), BY_INPUT(SIN), BY_INPUT(COS),
    BY_INPUT(ASIN), BY_INPUT(ACOS), BY_INPUT(ATAN), BY_INPUT(SINH), BY_INPUT(COSH), BY_INPUT(ASINH),
    BY_INPUT(ACOSH), BY_INPUT(ATANH), BY_INPUT(ERF), BY_INPUT(ABS), BY_INPUT(SQUARE),
    BY_INPUT(SOFTPLUS), BY_INPUT(LEAKY_RELU), BY_INPUT(GELU), BY_INPUT(SILU),
    {TN_OP_RELU, from_result, {Y}, false},
    {TN_OP_FLOOR, flat, {0}, false},
    {TN_OP_CEIL, flat, {0}, false},
    {TN_OP_ROUND, flat, {0}, false},
    {TN_OP_TRUNC, flat, {0}, false},
    {TN_OP_SIGN, flat, {0}, false},
    {TN_OP_FLOOR_DIV, flat, {0}, false},
    {TN_OP_NEG, linear_in_both, {0}, false},
    {TN_OP_ADD, linear_in_both, {0}, false},
    {TN_OP_SUB, linear_in_both, {0}, false},
    {TN_OP_CAST, linear_in_both, {0}, false},
    {TN_OP_DEQUANTIZE, linear_in_both, {0}, false},
    {TN_OP_CONTIGUOUS, linear_in_both, {0}, false},
    {TN_OP_BROADCAST_TO, linear_in_both, {0}, false},
    {TN_OP_MUL, product, {X1, X0}, true},
    {TN_OP_DIV, quotient, {X1, X0 | X1}, true},
    {TN_OP_REM, rest, {0, X0 | X1}, true},
    {TN_OP_POW, power, {X0 | X1, X0 | X1}, true},
    {TN_OP_MAXIMUM, extreme, {X0 | X1, X0 | X1}, true},
    {TN_OP_MINIMUM, extreme, {X0 | X1, X0 | X1}, true},
    {TN_OP_ATAN2, angle, {X0 | X1, X0 | X1}, true},
    {TN_OP_WHERE, choice, {0, X0, X0}, false},
    {TN_OP_CLIP, clipped, {X0}, false},
    {0},
};
/* clang-format on */
