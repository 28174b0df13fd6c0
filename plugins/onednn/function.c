#include "function.h"

#include <math.h>

/* The tanh form of gelu takes a cube. */
#define SMOOTH_SIZE 1e12

/* clang-format off */
#define PLAIN(name, ...) {.algorithm = dnnl_eltwise_##name, __VA_ARGS__}
#define BOUNDED(name, ...) {.algorithm = dnnl_eltwise_##name, .is_bounded = true, __VA_ARGS__}

static const function unary[] = {
    [TN_OP_RELU] = BOUNDED(relu, .slope = 1, .strict_below = FINITE_SIZE),
    [TN_OP_LEAKY_RELU] = BOUNDED(relu, .slope = 1, .strict_below = FINITE_SIZE),
    [TN_OP_SIGMOID] = BOUNDED(logistic, .height = 1, .strict_below = SMOOTH_SIZE),
    [TN_OP_TANH] = BOUNDED(tanh, .height = 1, .strict_below = SMOOTH_SIZE),
    [TN_OP_SILU] = BOUNDED(swish, .alpha = 1, .slope = 1, .strict_below = SMOOTH_SIZE),
    [TN_OP_GELU] = BOUNDED(gelu_erf, .slope = 1, .strict_below = SMOOTH_SIZE),
    [TN_OP_MISH] = BOUNDED(mish, .slope = 1, .strict_below = SMOOTH_SIZE),
    [TN_OP_ABS] = BOUNDED(abs, .slope = 1),
    [TN_OP_NEG] = BOUNDED(linear, .alpha = -1, .beta = -0.0F, .slope = 1),
    [TN_OP_SQUARE] = PLAIN(square, .alpha = 0),
    [TN_OP_SQRT] = PLAIN(sqrt, .alpha = 0),
    [TN_OP_ROUND] = PLAIN(round, .alpha = 0),
    [TN_OP_RECIP] = PLAIN(pow, .alpha = 1, .beta = -1),
    [TN_OP_EXP] = PLAIN(exp, .alpha = 0),
    [TN_OP_LOG] = PLAIN(log, .alpha = 0),
    [TN_OP_SOFTPLUS] = PLAIN(soft_relu, .alpha = 1),
};
/* clang-format on */

/* Adding -0 changes no number, not even a zero. */
static function linear(float factor, float term)
{
    return (function)BOUNDED(linear, .alpha = factor, .beta = term, .slope = fabsf(factor),
                             .height = fabsf(term));
}

static function clip(float low, float high)
{
    low = fminf(low, high);
    const bool is_closed = isfinite(low) && isfinite(high);
    const double height =
        fmaxf(isinf(low) && low < 0 ? 0 : fabsf(low), isinf(high) && high > 0 ? 0 : fabsf(high));
    return (function)BOUNDED(clip, .alpha = low, .beta = high, .strict_below = FINITE_SIZE,
                             .slope = !is_closed, .height = height);
}

static float bound_of(tn_scalar bound, float absent)
{
    return bound.type ? (float)bound.real : absent;
}

/* A scalar, or a constant of one element. */
static bool is_number(const tn_subgraph *graph, const tn_view *view, float *number)
{
    const tn_value *value = view->value == TN_NO_VALUE ? NULL : graph->values[view->value];
    if (value && (value->role != TN_VALUE_CONSTANT || value->layout->count > 1)) {
        return false;
    }
    *number = *(const float *)tn_operand_data(value ? value->layout : view->layout);
    return !isnan(*number);
}

/* What a binary op does to x, given its other input. */
static function with_number(tn_op op, float number, bool x_is_first)
{
    switch (op) {
    case TN_OP_ADD:
        return linear(1, number);
    case TN_OP_SUB:
        return x_is_first ? linear(1, -number) : linear(-1, number);
    case TN_OP_MUL:
        return linear(number, -0.0F);
    case TN_OP_DIV:
        return x_is_first && isnormal(1 / number) ? linear(1 / number, -0.0F) : (function){0};
    case TN_OP_MAXIMUM:
        return clip(number, INFINITY);
    case TN_OP_MINIMUM:
        return clip(-INFINITY, number);
    case TN_OP_POW:
        return x_is_first
                   ? (function)PLAIN(pow, .alpha = 1, .beta = number, .strict_below = FINITE_SIZE)
                   : (function){0};
    default:
        break;
    }
    return (function){0};
}

static function of_one_input(const tn_node *node)
{
    const tn_attrs *attrs = node->attrs;
    if (node->op == TN_OP_CLIP) {
        const float low = bound_of(attrs->min, -INFINITY), high = bound_of(attrs->max, INFINITY);
        return isnan(low) || isnan(high) ? linear(1, NAN) : clip(low, high);
    }
    const bool is_listed = (size_t)node->op < sizeof unary / sizeof unary[0];
    function found = is_listed ? unary[node->op] : (function){0};
    if (node->op == TN_OP_LEAKY_RELU) {
        found.alpha = (float)attrs->alpha;
        found.slope += fabs(attrs->alpha);
    }
    if (node->op == TN_OP_GELU && attrs->approximate) {
        found.algorithm = dnnl_eltwise_gelu_tanh;
    }
    return found;
}

bool function_of(const tn_subgraph *graph, const tn_node *node, function *found, int32_t *input)
{
    *input = 0;
    *found = (function){0};
    float number = 0;
    if (node->dtype != TN_F32) {
        return false;
    }
    if (node->input_count == 1) {
        *found = of_one_input(node);
    } else if (node->input_count == 2 && node->inputs[1]) {
        *input = !is_number(graph, node->inputs[1], &number);
        if (*input == 0 || is_number(graph, node->inputs[0], &number)) {
            *found = with_number(node->op, number, *input == 0);
        }
    }
    found->op = node->op;
    return found->algorithm != dnnl_alg_kind_undef;
}

static float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

float function_apply(const function *self, float x)
{
    switch (self->algorithm) {
    case dnnl_eltwise_relu:
        return !(x <= 0) ? x : self->op == TN_OP_RELU ? 0 : self->alpha * x;
    case dnnl_eltwise_clip:
        return x < self->alpha ? self->alpha : x > self->beta ? self->beta : x;
    case dnnl_eltwise_linear:
        return self->alpha * x + self->beta;
    case dnnl_eltwise_abs:
        return fabsf(x);
    case dnnl_eltwise_logistic:
        return sigmoid(x);
    case dnnl_eltwise_tanh:
        return tanhf(x);
    case dnnl_eltwise_swish:
        return x * sigmoid(x);
    case dnnl_eltwise_gelu_erf:
        return x * (0.5F * erfcf(-x * (float)M_SQRT1_2));
    case dnnl_eltwise_gelu_tanh:
        return x * sigmoid((float)(M_2_SQRTPI * M_SQRT2) * (x + 0.044715F * x * x * x));
    case dnnl_eltwise_mish:
        return x * tanhf(log1pf(expf(x)));
    case dnnl_eltwise_pow:
        return powf(x, self->beta);
    default:
        return NAN;
    }
}
