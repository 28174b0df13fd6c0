/* Gradients of the elementwise ops. They choose as PyTorch does at a kink, and multiply in its
 * order where that decides between a number, an infinity and NaN.
 *
 * An op of one operand is only asked for index 0, so x[index] and y[index] are its operand and its
 * result. */
#include "autodiff/rules/rules.h"
#include "base/types/half.h"

#include <float.h>
#include <math.h>

static tn_tensor *unchanged(step *s, int32_t index)
{
    (void)index;
    return tn_clone(s->g);
}

static tn_tensor *zeros(step *s, int32_t index)
{
    return filled(s, operand_shape(s, index), 0);
}

static tn_tensor *divided(const step *s, const tn_tensor *divisor)
{
    return runs_on_device(s, TN_OP_DIV) ? tn_div(s->g, divisor) : tn_mul(s->g, tn_recip(divisor));
}

static tn_tensor *neg_gradient(step *s, int32_t index)
{
    (void)index;
    return tn_neg(s->g);
}

static tn_tensor *exp_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, s->y[index]);
}

static tn_tensor *expm1_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_exp(s->x[index]));
}

static tn_tensor *log_gradient(step *s, int32_t index)
{
    return divided(s, s->x[index]);
}

static tn_tensor *log1p_gradient(step *s, int32_t index)
{
    return divided(s, plus(s->x[index], 1));
}

static tn_tensor *log2_gradient(step *s, int32_t index)
{
    return tn_div(s->g, times(s->x[index], M_LN2));
}

static tn_tensor *log10_gradient(step *s, int32_t index)
{
    return tn_div(s->g, times(s->x[index], M_LN10));
}

static tn_tensor *sqrt_gradient(step *s, int32_t index)
{
    return tn_div(s->g, times(s->y[index], 2));
}

static tn_tensor *rsqrt_gradient(step *s, int32_t index)
{
    return tn_mul(times(s->g, -0.5), tn_mul(s->y[index], tn_square(s->y[index])));
}

static tn_tensor *recip_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_neg(tn_square(s->y[index])));
}

static tn_tensor *sin_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_cos(s->x[index]));
}

static tn_tensor *cos_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_neg(tn_sin(s->x[index])));
}

static tn_tensor *tan_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, plus(tn_square(s->y[index]), 1));
}

static tn_tensor *asin_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_rsqrt(one_minus(tn_square(s->x[index]))));
}

static tn_tensor *acos_gradient(step *s, int32_t index)
{
    return tn_neg(asin_gradient(s, index));
}

static tn_tensor *atan_gradient(step *s, int32_t index)
{
    return divided(s, plus(tn_square(s->x[index]), 1));
}

static tn_tensor *sinh_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_cosh(s->x[index]));
}

static tn_tensor *cosh_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_sinh(s->x[index]));
}

static tn_tensor *tanh_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, one_minus(tn_square(s->y[index])));
}

static tn_tensor *asinh_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_rsqrt(plus(tn_square(s->x[index]), 1)));
}

static tn_tensor *acosh_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_rsqrt(plus(tn_square(s->x[index]), -1)));
}

static tn_tensor *atanh_gradient(step *s, int32_t index)
{
    return divided(s, one_minus(tn_square(s->x[index])));
}

static tn_tensor *erf_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, times(tn_exp(tn_neg(tn_square(s->x[index]))), M_2_SQRTPI));
}

/* The slope is 0 at NaN too, on a device that can find NaN. */
static tn_tensor *abs_gradient(step *s, int32_t index)
{
    const tn_tensor *x = s->x[index];
    tn_tensor *slope = tn_sign(x);
    if (runs_on_device(s, TN_OP_ISNAN) && runs_on_device(s, TN_OP_WHERE)) {
        slope = tn_where(tn_isnan(x), constant(s, 0), slope);
    }
    return tn_mul(s->g, slope);
}

static tn_tensor *square_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, times(s->x[index], 2));
}

static tn_tensor *relu_gradient(step *s, int32_t index)
{
    return tn_where(tn_le_scalar(s->y[index], TN_INT(0)), constant(s, 0), s->g);
}

static tn_tensor *leaky_relu_gradient(step *s, int32_t index)
{
    return tn_where(tn_gt_scalar(s->x[index], TN_INT(0)), s->g, times(s->g, s->args->attrs.alpha));
}

static tn_tensor *sigmoid_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_mul(s->y[index], one_minus(s->y[index])));
}

static tn_tensor *softplus_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_sigmoid(s->x[index]));
}

static tn_tensor *silu_gradient(step *s, int32_t index)
{
    const tn_tensor *x = s->x[index];
    tn_tensor *gate = tn_sigmoid(x);
    return tn_mul(s->g, tn_mul(gate, plus(tn_mul(x, one_minus(gate)), 1)));
}

static tn_tensor *erf_gelu_slope(const tn_tensor *x)
{
    tn_tensor *density = times(tn_exp(times(tn_square(x), -0.5)), M_2_SQRTPI * M_SQRT1_2 / 2);
    return tn_add(plus(times(tn_erf(times(x, M_SQRT1_2)), 0.5), 0.5), tn_mul(x, density));
}

static tn_tensor *tanh_gelu_slope(const tn_tensor *x)
{
    double scale = sqrt(M_2_PI);
    tn_tensor *squared = tn_square(x);
    tn_tensor *gate = tn_tanh(tn_mul(x, plus(times(squared, 0.044715 * scale), scale)));
    tn_tensor *inner_slope = plus(times(squared, 3 * 0.044715 * scale), scale);
    return times(tn_add(plus(gate, 1), tn_mul(tn_mul(x, one_minus(tn_square(gate))), inner_slope)),
                 0.5);
}

static tn_tensor *gelu_gradient(step *s, int32_t index)
{
    const tn_tensor *x = s->x[index];
    return tn_mul(s->g, s->args->attrs.approximate ? tanh_gelu_slope(x) : erf_gelu_slope(x));
}

static tn_tensor *clip_gradient(step *s, int32_t index)
{
    const tn_attrs *attrs = &s->args->attrs;
    tn_tensor *g = tn_clone(s->g);
    g = attrs->min.type ? only_where(s, tn_ge_scalar(s->x[index], attrs->min), g) : g;
    return attrs->max.type ? only_where(s, tn_le_scalar(s->x[index], attrs->max), g) : g;
}

/* It sums over a broadcast first, which leaves less to negate. */
static tn_tensor *negated(const step *s, int32_t index, const tn_tensor *gradient)
{
    return tn_neg(sum_to_shape(gradient, operand_shape(s, index)));
}

static tn_tensor *sub_gradient(step *s, int32_t index)
{
    return index == 0 ? tn_clone(s->g) : negated(s, index, s->g);
}

static tn_tensor *mul_gradient(step *s, int32_t index)
{
    return s->node->side ? tn_mul_scalar(s->g, s->args->value) : tn_mul(s->g, s->x[1 - index]);
}

static tn_tensor *div_gradient(step *s, int32_t index)
{
    const tn_tensor *b = s->x[1];
    if (index == 0) {
        return tn_div(s->g, b);
    }
    tn_tensor *quotient = tn_div(s->x[0], b);
    tn_tensor *slope = tn_div(quotient, b);
    tn_release(quotient);
    return negated(s, index, tn_mul(s->g, slope));
}

static tn_tensor *rem_gradient(step *s, int32_t index)
{
    return index == 0 ? tn_clone(s->g)
                      : negated(s, index, tn_mul(s->g, tn_floor_div(s->x[0], s->x[1])));
}

static tn_tensor *pow_gradient(step *s, int32_t index)
{
    const tn_tensor *a = s->x[0];
    const tn_tensor *b = s->x[1];
    tn_tensor *is_flat = index == 0 ? is_zero(b) : tn_and(is_zero(a), tn_ge_scalar(b, TN_INT(0)));
    tn_tensor *slope =
        index == 0 ? tn_mul(b, tn_pow(a, plus(b, -1))) : tn_mul(tn_pow(a, b), tn_log(a));
    return tn_where(is_flat, constant(s, 0), tn_mul(s->g, slope));
}

/* A tie gives each side half. */
static tn_tensor *unless_it_loses(const step *s, const tn_tensor *loses)
{
    return tn_where(loses, constant(s, 0),
                    tn_where(tn_eq(s->x[0], s->x[1]), times(s->g, 0.5), s->g));
}

static tn_tensor *maximum_gradient(step *s, int32_t index)
{
    return unless_it_loses(s, tn_lt(s->x[index], s->x[1 - index]));
}

static tn_tensor *minimum_gradient(step *s, int32_t index)
{
    return unless_it_loses(s, tn_gt(s->x[index], s->x[1 - index]));
}

/* Both gradients are 0 at the origin. A device that cannot pick it out adds the least normal
 * number to the divisor, which only points very near the origin notice. */
static tn_tensor *atan2_gradient(step *s, int32_t index)
{
    tn_tensor **squared_radius = &s->shared[0];
    if (!*squared_radius) {
        tn_tensor *sum = tn_add(tn_square(s->x[0]), tn_square(s->x[1]));
        *squared_radius = runs_on_device(s, TN_OP_EQ) && runs_on_device(s, TN_OP_WHERE)
                              ? tn_where(is_zero(sum), constant(s, INFINITY), sum)
                              : plus(sum, s->g->view.dtype == TN_F64   ? DBL_MIN
                                          : s->g->view.dtype == TN_F16 ? F16_LEAST
                                                                       : FLT_MIN);
    }
    return tn_div(tn_mul(s->g, index == 0 ? s->x[1] : tn_neg(s->x[0])), *squared_radius);
}

static tn_tensor *hypot_gradient(step *s, int32_t index)
{
    return tn_mul(s->g, tn_div(s->x[index], tn_hypot(s->x[0], s->x[1])));
}

static tn_tensor *logaddexp_gradient(step *s, int32_t index)
{
    return tn_div(s->g, plus(tn_exp(tn_sub(s->x[1 - index], s->x[index])), 1));
}

static tn_tensor *copysign_gradient(step *s, int32_t index)
{
    if (index == 1) {
        return zeros(s, index);
    }
    const tn_tensor *a = s->x[0];
    return tn_mul(s->g, tn_where(is_zero(a), constant(s, 0), tn_div(s->y[0], a)));
}

/* The result is `a` but for one step, whatever the size of `b`. */
static tn_tensor *nextafter_gradient(step *s, int32_t index)
{
    return index == 0 ? unchanged(s, index) : zeros(s, index);
}

static tn_tensor *where_gradient(step *s, int32_t index)
{
    tn_tensor *zero = constant(s, 0);
    return index == 1 ? tn_where(s->x[0], s->g, zero) : tn_where(s->x[0], zero, s->g);
}

/* A short formula has about three temporaries or fewer. */
enum { LONG = WIDENS | BY_ELEMENTS, SHORT = LONG | FEW_TEMPORARIES };

const gradient_rule elementwise_rules[] = {
    {TN_OP_ADD, unchanged, {0}, 0},
    {TN_OP_CAST, unchanged, {0}, 0},
    {TN_OP_DEQUANTIZE, unchanged, {0}, 0},
    {TN_OP_CONTIGUOUS, unchanged, {0}, 0},
    {TN_OP_BROADCAST_TO, unchanged, {0}, 0},
    {TN_OP_FLOOR, zeros, {0}, 0},
    {TN_OP_CEIL, zeros, {0}, 0},
    {TN_OP_ROUND, zeros, {0}, 0},
    {TN_OP_TRUNC, zeros, {0}, 0},
    {TN_OP_SIGN, zeros, {0}, 0},
    {TN_OP_FLOOR_DIV, zeros, {0}, 0},
    {TN_OP_NEG, neg_gradient, {0}, 0},
    {TN_OP_EXP, exp_gradient, {Y}, SHORT},
    {TN_OP_EXPM1, expm1_gradient, {X0}, SHORT},
    {TN_OP_LOG, log_gradient, {X0}, SHORT},
    {TN_OP_LOG1P, log1p_gradient, {X0}, SHORT},
    {TN_OP_LOG2, log2_gradient, {X0}, SHORT},
    {TN_OP_LOG10, log10_gradient, {X0}, SHORT},
    {TN_OP_SQRT, sqrt_gradient, {Y}, SHORT},
    {TN_OP_RSQRT, rsqrt_gradient, {Y}, LONG},
    {TN_OP_RECIP, recip_gradient, {Y}, SHORT},
    {TN_OP_SIN, sin_gradient, {X0}, SHORT},
    {TN_OP_COS, cos_gradient, {X0}, SHORT},
    {TN_OP_TAN, tan_gradient, {Y}, SHORT},
    {TN_OP_ASIN, asin_gradient, {X0}, LONG},
    {TN_OP_ACOS, acos_gradient, {X0}, LONG},
    {TN_OP_ATAN, atan_gradient, {X0}, SHORT},
    {TN_OP_SINH, sinh_gradient, {X0}, SHORT},
    {TN_OP_COSH, cosh_gradient, {X0}, SHORT},
    {TN_OP_TANH, tanh_gradient, {Y}, SHORT},
    {TN_OP_ASINH, asinh_gradient, {X0}, LONG},
    {TN_OP_ACOSH, acosh_gradient, {X0}, LONG},
    {TN_OP_ATANH, atanh_gradient, {X0}, SHORT},
    {TN_OP_ERF, erf_gradient, {X0}, LONG},
    {TN_OP_ABS, abs_gradient, {X0}, LONG},
    {TN_OP_SQUARE, square_gradient, {X0}, SHORT},
    {TN_OP_RELU, relu_gradient, {Y}, 0},
    {TN_OP_LEAKY_RELU, leaky_relu_gradient, {X0}, SHORT},
    {TN_OP_SIGMOID, sigmoid_gradient, {Y}, SHORT},
    {TN_OP_SOFTPLUS, softplus_gradient, {X0}, SHORT},
    {TN_OP_SILU, silu_gradient, {X0}, LONG},
    {TN_OP_GELU, gelu_gradient, {X0}, LONG},
    {TN_OP_CLIP, clip_gradient, {X0}, 0},
    {TN_OP_SUB, sub_gradient, {0}, 0},
    {TN_OP_MUL, mul_gradient, {X1, X0}, SHORT},
    {TN_OP_DIV, div_gradient, {X1, X0 | X1}, SHORT},
    {TN_OP_REM, rem_gradient, {0, X0 | X1}, SHORT},
    {TN_OP_POW, pow_gradient, {X0 | X1, X0 | X1}, LONG},
    {TN_OP_MAXIMUM, maximum_gradient, {X0 | X1, X0 | X1}, LONG},
    {TN_OP_MINIMUM, minimum_gradient, {X0 | X1, X0 | X1}, LONG},
    {TN_OP_ATAN2, atan2_gradient, {X0 | X1, X0 | X1}, LONG},
    {TN_OP_HYPOT, hypot_gradient, {X0 | X1, X0 | X1}, LONG},
    {TN_OP_LOGADDEXP, logaddexp_gradient, {X0 | X1, X0 | X1}, LONG},
    {TN_OP_COPYSIGN, copysign_gradient, {X0 | Y}, LONG},
    {TN_OP_NEXTAFTER, nextafter_gradient, {0}, 0},
    {TN_OP_WHERE, where_gradient, {0, X0, X0}, 0},
    {0},
};
