/* Gradients of matmul, linear and attention. */
#include "autodiff/rules/rules.h"
#include "base/shape.h"
#include "ops/compose/compositions.h"

static tn_tensor *turned(const tn_tensor *x)
{
    return tn_transpose(x, -2, -1);
}

/* [everything else, the last axis] */
static tn_tensor *as_rows(const tn_tensor *x)
{
    tn_shape shape = tn_tensor_shape(x);
    return x ? tn_reshape(x, TN_SHAPE(shape_product(shape.dims, 0, shape.rank - 1),
                                      shape.dims[shape.rank - 1]))
             : NULL;
}

static tn_tensor *matmul(step *s, int32_t index)
{
    bool row = operand_shape(s, 0).rank == 1;
    int32_t b_rank = operand_shape(s, 1).rank;
    const tn_tensor *g = b_rank == 1 ? tn_unsqueeze(s->g, TN_AXES(-1)) : s->g;
    g = row ? tn_unsqueeze(g, TN_AXES(-2)) : g;
    if (index == 0) {
        return tn_matmul(g, b_rank == 1 ? tn_unsqueeze(s->x[1], TN_AXES(0)) : turned(s->x[1]));
    }
    const tn_tensor *a = row ? tn_unsqueeze(s->x[0], TN_AXES(0)) : s->x[0];
    if (b_rank > 2) {
        return tn_matmul(turned(a), g);
    }
    /* One product sums over the whole batch. */
    return tn_reshape(tn_matmul(turned(as_rows(a)), as_rows(g)), operand_shape(s, 1));
}

static tn_tensor *linear(step *s, int32_t index)
{
    switch (index) {
    case 0:
        return tn_matmul(s->g, s->x[1]);
    case 1:
        return tn_matmul(turned(as_rows(s->g)), as_rows(s->x[0]));
    default:
        return tn_clone(s->g);
    }
}

/* The weights are computed again, so that the way forward need not keep them. */
static tn_tensor *attention(step *s, int32_t index)
{
    const tn_tensor *q = s->x[0];
    const tn_tensor *k = s->x[1];
    const tn_attrs *attrs = &s->args->attrs;
    if (s->g->view.count == 0 || k->view.dims[2] == 0) {
        return filled(s, operand_shape(s, index), 0);
    }
    tn_tensor **weights = &s->shared[0];
    tn_tensor **scores = &s->shared[1]; /* their gradient */
    tn_tensor *g = heads_in_groups(s->g, k);
    if (!*weights) {
        *weights = heads_in_groups(attention_weights(q, k, s->x[3], attrs), k);
    }
    if (index == 2) {
        return tn_matmul(turned(*weights), g);
    }
    if (!*scores) {
        tn_tensor *pull = tn_matmul(g, turned(s->x[2]));
        *scores = tn_mul(*weights, tn_sub(pull, tn_sum(tn_mul(pull, *weights), TN_AXES(3), true)));
    }
    tn_shape shape = operand_shape(s, 0);
    switch (index) {
    case 0:
        return times(tn_reshape(tn_matmul(*scores, k), shape), attrs->scale);
    case 1:
        return times(tn_matmul(turned(*scores), heads_in_groups(q, k)), attrs->scale);
    default:
        shape.dims[3] = k->view.dims[2];
        return tn_reshape(*scores, shape);
    }
}

enum { ALL_FOUR = X0 | X1 | X2 | X3 };

const gradient_rule product_rules[] = {
    {TN_OP_MATMUL, matmul, {X1, X0}, false},
    {TN_OP_LINEAR, linear, {X1, X0, 0}, false},
    {TN_OP_ATTENTION, attention, {ALL_FOUR, ALL_FOUR, X0 | X1 | X3, ALL_FOUR}, true},
    {0},
};
