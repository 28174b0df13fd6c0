/* Gradients of softmax and the norms. */
#include "autodiff/rules/rules.h"
#include "ops/compose/limited/half.h"
#include "tensor/scope.h"

static tn_tensor *line_sum(const step *s, const tn_tensor *x)
{
    return tn_sum(x, operand_shape(s, 0).rank ? TN_AXES(s->args->axis) : TN_ALL_AXES, true);
}

static tn_tensor *softmax(step *s, int32_t index)
{
    (void)index;
    scope product;
    scope_enter(&product);
    tn_tensor *expected = scope_leave(&product, line_sum(s, tn_mul(s->g, s->y[0])));
    return tn_mul(s->y[0], tn_sub(s->g, expected));
}

static tn_tensor *log_softmax(step *s, int32_t index)
{
    (void)index;
    scope shares;
    scope_enter(&shares);
    return tn_sub(s->g, scope_leave(&shares, tn_mul(tn_exp(s->y[0]), line_sum(s, s->g))));
}

static tn_tensor *row_mean(const tn_tensor *x)
{
    return tn_mean(x, TN_AXES(-1), true);
}

/* What the gradients of a norm's input and of its weight share. */
enum { FACTOR, NORMALISED };

static void normalise_again(step *s, bool centres)
{
    scope temporaries;
    scope_enter(&temporaries);
    if (s->g->view.dtype == TN_F16 && s->g->view.count > 0) {
        tn_tensor *y = half_normalised(s->x[0], centres, s->args->attrs.eps, &s->shared[FACTOR]);
        tn_escape(s->shared[FACTOR]);
        s->shared[NORMALISED] = scope_leave(&temporaries, y);
        return;
    }
    const tn_tensor *x = centres ? tn_sub(s->x[0], row_mean(s->x[0])) : s->x[0];
    tn_tensor *squares = tn_square(x);
    s->shared[FACTOR] = tn_escape(tn_rsqrt(plus(row_mean(squares), s->args->attrs.eps)));
    tn_release(squares);
    s->shared[NORMALISED] = scope_leave(&temporaries, tn_mul(x, s->shared[FACTOR]));
}

/* Removes from each row of `g` its component along that of `normalised`. */
static tn_tensor *project_out(const tn_tensor *g, const tn_tensor *normalised)
{
    scope temporaries;
    scope_enter(&temporaries);
    tn_tensor *product = tn_mul(g, normalised);
    tn_tensor *component = row_mean(product);
    tn_release(product);
    return scope_leave(&temporaries, tn_sub(g, tn_mul(normalised, component)));
}

static tn_tensor *norm(step *s, int32_t index, bool centres)
{
    if (!s->shared[NORMALISED]) {
        normalise_again(s, centres);
    }
    if (index == 1) {
        return tn_mul(s->g, s->shared[NORMALISED]);
    }
    scope temporaries;
    scope_enter(&temporaries);
    const tn_tensor *g = s->x[1] ? tn_mul(s->g, s->x[1]) : s->g;
    tn_tensor *rest = project_out(g, s->shared[NORMALISED]);
    rest = scope_leave(&temporaries, centres ? tn_sub(rest, row_mean(g)) : rest);
    return tn_mul(rest, s->shared[FACTOR]);
}

static tn_tensor *layer_norm(step *s, int32_t index)
{
    return index == 2 ? tn_clone(s->g) : norm(s, index, true);
}

static tn_tensor *rms_norm(step *s, int32_t index)
{
    return norm(s, index, false);
}

const gradient_rule normalise_rules[] = {
    {TN_OP_SOFTMAX, softmax, {Y}, WIDENS | BY_LINES | FEW_TEMPORARIES},
    {TN_OP_LOG_SOFTMAX, log_softmax, {Y}, WIDENS | BY_LINES | FEW_TEMPORARIES},
    {TN_OP_LAYER_NORM, layer_norm, {X0 | X1, X0, 0}, WIDENS | BY_ROWS},
    {TN_OP_RMS_NORM, rms_norm, {X0 | X1, X0}, WIDENS | BY_ROWS},
    {0},
};
