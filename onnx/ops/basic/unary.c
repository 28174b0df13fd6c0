/* Functions of one element, and activations. */
#include "ops/mapping.h"

#include <math.h>

/* The ops that Tenon has as they are. */
/* clang-format off */
#define SAME_OPS(X) \
    X(Abs, abs) X(Acos, acos) X(Acosh, acosh) X(Asin, asin) X(Asinh, asinh) X(Atan, atan) \
    X(Atanh, atanh) X(BitwiseNot, not) X(Ceil, ceil) X(Cos, cos) X(Cosh, cosh) X(Erf, erf) \
    X(Exp, exp) X(Expm1, expm1) X(Floor, floor) X(Log, log) X(Log1p, log1p) X(Mish, mish) \
    X(Neg, neg) X(Not, not) X(Reciprocal, recip) X(Relu, relu) X(Round, round) \
    X(Sigmoid, sigmoid) X(Sign, sign) X(Sin, sin) X(Sinh, sinh) X(Softplus, softplus) \
    X(Sqrt, sqrt) X(Tan, tan) X(Tanh, tanh)
/* clang-format on */

#define NUMBER(name, op) SAME_##name,
enum { SAME_OPS(NUMBER) };

#define FUNCTION(name, op) tn_##op,
static tn_tensor *(*const same_ops[])(const tn_tensor *) = {SAME_OPS(FUNCTION)};

static tn_status map_same(node_call *call)
{
    return give(call, 0, same_ops[call_variant(call)](input(call, 0)));
}

/* The input in a dtype that has arithmetic, which the floats of 8 bits lack. */
static tn_tensor *computable(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    return tn_dtype_bits(tn_tensor_dtype(x)) <= 8 ? tn_cast(x, TN_F32) : tn_clone(x);
}

static tn_status map_is_nan(node_call *call)
{
    return give(call, 0, tn_isnan(computable(call)));
}

static tn_status map_is_inf(node_call *call)
{
    tn_tensor *x = computable(call);
    bool negative = int_attribute(call, "detect_negative", 1);
    bool positive = int_attribute(call, "detect_positive", 1);
    if (negative && positive) {
        return give(call, 0, tn_isinf(x));
    }
    double sought = negative ? -INFINITY : positive ? INFINITY : NAN;
    return give(call, 0, tn_eq_scalar(x, TN_FLOAT(sought)));
}

static tn_scalar number(const node_call *call, const char *name, double otherwise)
{
    return TN_FLOAT(float_attribute(call, name, otherwise));
}

/* For a formula that was computed on the widened input. */
static tn_status give_narrowed(node_call *call, const tn_tensor *result)
{
    return give(call, 0, as_dtype(result, onnx_type_dtype(input_type(call, 0))));
}

static tn_tensor *zero_like(node_call *call, const tn_tensor *x)
{
    return filled(call, TN_SHAPE_SCALAR, TN_INT(0), tn_tensor_dtype(x));
}

static tn_status map_leaky_relu(node_call *call)
{
    return give(call, 0, tn_leaky_relu(input(call, 0), float_attribute(call, "alpha", 0.01F)));
}

static tn_status map_prelu(node_call *call)
{
    const tn_tensor *x = input(call, 0), *slope = input(call, 1);
    /* Before opset 7, a vector has a slope for each channel. */
    if (call_opset(call) < 7 && rank_of(slope) == 1 && rank_of(x) > 2) {
        slope = along_axis(slope, rank_of(x), 1);
    }
    return give(call, 0, tn_where(tn_lt_scalar(x, TN_INT(0)), tn_mul(x, slope), x));
}

static tn_status map_gelu(node_call *call)
{
    return give(call, 0, tn_gelu(input(call, 0), choice_attribute(call, "approximate") == 1));
}

/* x where it is positive, and else alpha (exp(exponent) - 1). */
static tn_tensor *exponential_below(const tn_tensor *x, const tn_tensor *exponent, tn_scalar alpha)
{
    return tn_where(tn_gt_scalar(x, TN_INT(0)), x, tn_mul_scalar(tn_expm1(exponent), alpha));
}

static tn_status map_elu(node_call *call)
{
    tn_tensor *x = widened(input(call, 0));
    return give_narrowed(call, exponential_below(x, x, number(call, "alpha", 1)));
}

static tn_status map_celu(node_call *call)
{
    tn_tensor *x = widened(input(call, 0));
    tn_scalar alpha = number(call, "alpha", 1);
    return give_narrowed(call, exponential_below(x, tn_div_scalar(x, alpha), alpha));
}

static tn_status map_selu(node_call *call)
{
    tn_tensor *x = widened(input(call, 0));
    tn_tensor *elu = exponential_below(x, x, number(call, "alpha", 1.67326319F));
    return give_narrowed(call, tn_mul_scalar(elu, number(call, "gamma", 1.05070102F)));
}

static tn_tensor *hard_sigmoid(const tn_tensor *x, tn_scalar alpha, tn_scalar beta)
{
    return tn_clip(tn_add_scalar(tn_mul_scalar(x, alpha), beta), TN_INT(0), TN_INT(1));
}

static tn_status map_hard_sigmoid(node_call *call)
{
    return give_narrowed(call, hard_sigmoid(widened(input(call, 0)), number(call, "alpha", 0.2F),
                                            number(call, "beta", 0.5)));
}

static tn_status map_hard_swish(node_call *call)
{
    tn_tensor *x = widened(input(call, 0));
    return give_narrowed(call, tn_mul(x, hard_sigmoid(x, TN_FLOAT(1.0 / 6), TN_FLOAT(0.5))));
}

static tn_status map_swish(node_call *call)
{
    tn_scalar alpha = number(call, "alpha", 1);
    if (alpha.real == 1) {
        return give(call, 0, tn_silu(input(call, 0)));
    }
    tn_tensor *x = widened(input(call, 0));
    return give_narrowed(call, tn_mul(x, tn_sigmoid(tn_mul_scalar(x, alpha))));
}

static tn_status map_softsign(node_call *call)
{
    tn_tensor *x = widened(input(call, 0));
    return give_narrowed(call, tn_div(x, tn_add_scalar(tn_abs(x), TN_INT(1))));
}

static tn_status map_thresholded_relu(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    return give(call, 0,
                tn_where(tn_gt_scalar(x, number(call, "alpha", 1)), x, zero_like(call, x)));
}

static tn_status map_shrink(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    x = tn_tensor_kind(x) == TN_KIND_FLOAT ? widened(x) : tn_cast(x, TN_F64);
    tn_scalar bias = number(call, "bias", 0), limit = number(call, "lambd", 0.5);
    tn_tensor *above = tn_where(tn_gt_scalar(x, limit), tn_sub_scalar(x, bias), zero_like(call, x));
    tn_tensor *is_below = tn_lt_scalar(x, TN_FLOAT(-limit.real));
    return give_narrowed(call, tn_where(is_below, tn_add_scalar(x, bias), above));
}

#define UNARY INPUTS(1, 1), .traits = MAPS_FRESH
#define ROW(name, op) {#name, map_same, UNARY, .variant = SAME_##name},

const op_mapping unary_mappings[] = {
    {"IsNaN", map_is_nan, UNARY},
    {"IsInf", map_is_inf, UNARY, ATTRIBUTES(INT("detect_negative"), INT("detect_positive"))},
    {"LeakyRelu", map_leaky_relu, UNARY, ATTRIBUTES(FLOAT("alpha"))},
    {"PRelu", map_prelu, INPUTS(2, 2), .traits = MAPS_FRESH},
    {"Gelu", map_gelu, UNARY, ATTRIBUTES(CHOICE("approximate", "none", "tanh"))},
    {"Elu", map_elu, UNARY, ATTRIBUTES(FLOAT("alpha"))},
    {"Celu", map_celu, UNARY, ATTRIBUTES(FLOAT("alpha"))},
    {"Selu", map_selu, UNARY, ATTRIBUTES(FLOAT("alpha"), FLOAT("gamma"))},
    {"HardSigmoid", map_hard_sigmoid, UNARY, ATTRIBUTES(FLOAT("alpha"), FLOAT("beta"))},
    {"HardSwish", map_hard_swish, UNARY},
    {"Swish", map_swish, UNARY, ATTRIBUTES(FLOAT("alpha"))},
    {"Softsign", map_softsign, UNARY},
    {"ThresholdedRelu", map_thresholded_relu, UNARY, ATTRIBUTES(FLOAT("alpha"))},
    {"Shrink", map_shrink, UNARY, ATTRIBUTES(FLOAT("bias"), FLOAT("lambd"))},
    SAME_OPS(ROW){0},
};
