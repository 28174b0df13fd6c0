/* Gradients of softmax, the norms and the loss. */
#include "autodiff/rules/rules.h"

static tn_tensor *softmax(step *s, int32_t index)
{
    tn_list axis = operand_shape(s, index).rank ? TN_AXES(s->args->axis) : TN_ALL_AXES;
    const tn_tensor *y = s->y[0];
    if (s->op == TN_OP_LOG_SOFTMAX) {
        return tn_sub(s->g, tn_mul(tn_exp(y), tn_sum(s->g, axis, true)));
    }
    return tn_mul(y, tn_sub(s->g, tn_sum(tn_mul(s->g, y), axis, true)));
}

static tn_tensor *row_mean(const tn_tensor *x)
{
    return tn_mean(x, TN_AXES(-1), true);
}

static tn_tensor *norm(step *s, int32_t index)
{
    bool centres = s->op == TN_OP_LAYER_NORM;
    tn_tensor **factor = &s->shared[0];
    tn_tensor **unit = &s->shared[1];
    if (index == 2) {
        return tn_clone(s->g);
    }
    if (!*unit) {
        const tn_tensor *x = centres ? tn_sub(s->x[0], row_mean(s->x[0])) : s->x[0];
        *factor = tn_rsqrt(plus(row_mean(tn_square(x)), s->args->attrs.eps));
        *unit = tn_mul(x, *factor);
    }
    if (index == 1) {
        return tn_mul(s->g, *unit);
    }
    const tn_tensor *g = s->x[1] ? tn_mul(s->g, s->x[1]) : s->g;
    tn_tensor *across = tn_sub(g, tn_mul(*unit, row_mean(tn_mul(g, *unit))));
    return tn_mul(centres ? tn_sub(across, row_mean(g)) : across, *factor);
}

static tn_tensor *cross_entropy(step *s, int32_t index)
{
    tn_tensor *classes = tn_unsqueeze(s->x[1], TN_AXES(1));
    tn_tensor *error = tn_scatter(tn_softmax(s->x[0], 1), classes, constant(s, -1), 1, true);
    return tn_mul(error, tn_div_scalar(s->g, TN_INT(operand_shape(s, index).dims[0])));
}

const gradient_rule normalise_rules[] = {
    {TN_OP_SOFTMAX, softmax, {Y}, true},
    {TN_OP_LOG_SOFTMAX, softmax, {Y}, true},
    {TN_OP_LAYER_NORM, norm, {X0 | X1, X0, 0}, true},
    {TN_OP_RMS_NORM, norm, {X0 | X1, X0}, true},
    {TN_OP_CROSS_ENTROPY, cross_entropy, {X0 | X1}, true},
    {0},
};
