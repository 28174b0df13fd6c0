/* The gradient rule of each op. */
#ifndef LAYERS_RULE_TABLE_H
#define LAYERS_RULE_TABLE_H

#include "autodiff/rules/rules.h"

/* TN_OP_NONE is for custom ops. NULL if the op has no gradient. */
const gradient_rule *gradient_rule_for(tn_op op);

#endif
