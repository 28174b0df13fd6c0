/* The gradient of each op, written in ordinary ops on the plain device. */
#ifndef LAYERS_RULES_H
#define LAYERS_RULES_H

#include "autodiff/graph.h"

#include <tenon/tenon.h>

/* What a rule works with. Operands and results that it does not list in `needs` are NULL. */
typedef struct step {
    const node *node;
    tn_op op;
    const op_args *args;
    const tn_tensor *g; /* the gradient of the first result */
    const tn_tensor *x[TN_MAX_CUSTOM_INPUTS], *y[TN_MAX_OUTPUTS], *gradients[TN_MAX_OUTPUTS];
    tn_tensor *shared[TN_MAX_OUTPUTS]; /* for work that the gradients of several operands need */
    int64_t position;                  /* likewise */
} step;

#define OPERAND(index) (1U << (index))
#define OUTPUT(index) (1U << (TN_MAX_CUSTOM_INPUTS + (index)))

enum { X0 = OPERAND(0), X1 = OPERAND(1), X2 = OPERAND(2), X3 = OPERAND(3), Y = OUTPUT(0) };
enum { RULE_OPERANDS = 4 };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that its rows read */
typedef struct gradient_rule {
    tn_op op;
    /* The gradient of operand number `index`. It may still have the axes of a broadcast. */
    tn_tensor *(*gradient)(step *s, int32_t index);
    unsigned needs[RULE_OPERANDS]; /* by operand; any later ones need what the first does */
    bool widens;                   /* it sees f16 and bf16 as f32, so that they round once */
} gradient_rule;

/* Each ends with a row that has no function. */
extern const gradient_rule custom_rules[], elementwise_rules[], image_rules[], movement_rules[],
    normalise_rules[], product_rules[], reduce_rules[];

/* TN_OP_NONE is for custom ops. NULL if the op has no gradient. */
const gradient_rule *gradient_rule_for(tn_op op);

static inline tn_shape operand_shape(const step *s, int32_t index)
{
    return s->node->edges[index].shape;
}

/* Each makes a tensor with the device and the dtype of the incoming gradient. */
tn_tensor *filled(const step *s, tn_shape shape, double value);
tn_tensor *constant(const step *s, double value);

/* `x` where `condition` holds, else 0. */
tn_tensor *only_where(const step *s, const tn_tensor *condition, const tn_tensor *x);

/* Short forms for formulas. */
static inline tn_tensor *times(const tn_tensor *x, double factor)
{
    return tn_mul_scalar(x, TN_FLOAT(factor));
}

static inline tn_tensor *plus(const tn_tensor *x, double term)
{
    return tn_add_scalar(x, TN_FLOAT(term));
}

static inline tn_tensor *one_minus(const tn_tensor *x)
{
    return tn_scalar_sub(TN_INT(1), x);
}

static inline tn_tensor *is_zero(const tn_tensor *x)
{
    return tn_eq_scalar(x, TN_INT(0));
}

#endif
