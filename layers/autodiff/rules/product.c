/* Gradients of matmul and linear. */
#include "autodiff/rules/rules.h"
#include "base/shape.h"

/* A quantized matrix stays as it is, since a product expands it piece by piece. */
static const tn_tensor *factor(const step *s, int32_t index)
{
    const tn_tensor *x = s->x[index];
    return x->quantized && x->view.rank != 2 ? tn_dequantize(x, s->g->view.dtype) : x;
}

/* [everything else, the last axis] */
static const tn_tensor *as_rows(const tn_tensor *x)
{
    if (!x || x->view.rank == 2) {
        return x;
    }
    const tn_operand *view = &x->view;
    return tn_reshape(
        x, TN_SHAPE(shape_product(view->dims, 0, view->rank - 1), view->dims[view->rank - 1]));
}

static tn_tensor *matmul(step *s, int32_t index)
{
    tn_shape a_shape = operand_shape(s, 0);
    tn_shape b_shape = operand_shape(s, 1);
    const tn_tensor *g = b_shape.rank == 1 ? tn_unsqueeze(s->g, TN_AXES(-1)) : s->g;
    g = a_shape.rank == 1 ? tn_unsqueeze(g, TN_AXES(-2)) : g;
    if (index == 0) {
        const tn_tensor *b = factor(s, 1);
        return product_to_sum(g, b_shape.rank == 1 ? tn_unsqueeze(b, TN_AXES(0)) : transposed(b),
                              a_shape);
    }
    const tn_tensor *a = a_shape.rank == 1 ? tn_unsqueeze(factor(s, 0), TN_AXES(0)) : factor(s, 0);
    if (b_shape.rank > 2) {
        return product_to_sum(transposed(a), g, b_shape);
    }
    /* One product sums over the whole batch. */
    return tn_reshape(tn_matmul(transposed(as_rows(a)), as_rows(g)), b_shape);
}

static tn_tensor *linear(step *s, int32_t index)
{
    if (index == 2) {
        return tn_clone(s->g);
    }
    return index == 0 ? tn_matmul(s->g, s->x[1])
                      : tn_matmul(transposed(as_rows(s->g)), as_rows(factor(s, 0)));
}

const gradient_rule product_rules[] = {
    {TN_OP_MATMUL, matmul, {X1, X0}, 0},
    {TN_OP_LINEAR, linear, {X1, X0, 0}, 0},
    {0},
};
