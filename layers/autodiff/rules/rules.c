#include "autodiff/rules/rules.h"

static const gradient_rule *by_op[TN_OP_COUNT];

__attribute__((constructor)) static void index_rules(void)
{
    static const gradient_rule *const groups[] = {custom_rules,   elementwise_rules, image_rules,
                                                  movement_rules, normalise_rules,   product_rules,
                                                  reduce_rules};
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        for (const gradient_rule *rule = groups[i]; rule->gradient; rule++) {
            by_op[rule->op] = rule;
        }
    }
}

const gradient_rule *gradient_rule_for(tn_op op)
{
    return by_op[op];
}

tn_tensor *filled(const step *s, tn_shape shape, double value)
{
    return tn_full(shape, TN_FLOAT(value),
                   TN_OPTIONS(.device = s->g->device, .dtype = s->g->view.dtype));
}

tn_tensor *constant(const step *s, double value)
{
    return filled(s, TN_SHAPE_SCALAR, value);
}

tn_tensor *only_where(const step *s, const tn_tensor *condition, const tn_tensor *x)
{
    return tn_where(condition, x, constant(s, 0));
}
