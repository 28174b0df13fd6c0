/* The gradient of attention. */
#include "ops/compose/gradients/attention.h"
#include "autodiff/rules/rules.h"

enum { Q, K, V, MASK, OPERANDS };

/* The op gives the gradients of q, k and v. That of v does not depend on v, which is then not
 * saved.
 */
static tn_status run_op(step *s)
{
    const tn_attrs *attrs = &s->args->attrs;
    const tn_tensor *v = s->x[V] ? s->x[V] : tn_broadcast_to(constant(s, 0), operand_shape(s, V));
    return tn_attention_gradient(s->g, s->x[Q], s->x[K], v, s->x[MASK] ? s->x[MASK] : TN_NO_TENSOR,
                                 TN_FLOAT(attrs->scale), attrs->causal, s->shared);
}

/* Makes the gradients of the tracked operands from number `first` on. */
static tn_status run_formula(step *s, int32_t first)
{
    attention_call call = {.attrs = &s->args->attrs, .g = s->g};
    for (int32_t i = 0; i < OPERANDS && i < s->node->edge_count; i++) {
        call.x[i] = s->x[i];
        call.shapes[i] = operand_shape(s, i);
        call.wanted[i] = i >= first && is_tracked(s, i);
    }
    tn_tensor *gradients[OPERANDS] = {NULL};
    TRY(attention_gradients_in_tiles(&call, gradients));
    for (int32_t i = first; i < OPERANDS; i++) {
        s->shared[i] = gradients[i];
    }
    return TN_OK;
}

static tn_status find_gradients(step *s, int32_t index)
{
    if (!has_kernel(s, TN_OP_ATTENTION_GRADIENT) || s->x[Q]->view.count == 0) {
        return run_formula(s, Q);
    }
    return index == MASK ? run_formula(s, MASK) : run_op(s);
}

/* The first call computes the gradients of the other operands too. */
static tn_tensor *attention(step *s, int32_t index)
{
    if (s->g->view.count == 0 || operand_shape(s, K).dims[2] == 0) {
        return filled(s, operand_shape(s, index), 0);
    }
    return s->shared[index] || find_gradients(s, index) == TN_OK ? s->shared[index] : NULL;
}

enum { ALL_FOUR = X0 | X1 | X2 | X3 };

const gradient_rule attention_rules[] = {
    {TN_OP_ATTENTION, attention, {ALL_FOUR, ALL_FOUR, X0 | X1 | X3, ALL_FOUR}, 0},
    {0},
};
