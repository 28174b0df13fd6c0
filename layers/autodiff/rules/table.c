#include "autodiff/rules/table.h"

static const gradient_rule *by_op[TN_OP_COUNT];

__attribute__((constructor)) static void fill_table(void)
{
    static const gradient_rule *const groups[] = {
        attention_rules, custom_rules, elementwise_rules, image_rules,
        index_rules,     loss_rules,   movement_rules,    normalise_rules,
        product_rules,   reduce_rules, rope_rules,        sampling_rules};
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
