/* Ops written in other ops. */
#ifndef CORE_RECIPES_H
#define CORE_RECIPES_H

#include "ops/request.h"

typedef struct recipe {
    tn_op op;
    bool approximate; /* the attribute that it serves, for gelu */
    bool ints_too;    /* else f32 and f64 alone, so that f16 and bf16 round once */
    tn_op needs[8];
    tn_tensor *(*build)(const op_request *request); /* in the request's scope */
} recipe;

/* NULL if there is none. */
const recipe *recipe_for(tn_op op, bool approximate);

/* Two parts of attention that its gradient uses too. The first gives the weights [batch, heads,
 * length, keys], for a mask that may be NULL. The second puts the heads that share one head of `k`
 * below each other. */
tn_tensor *attention_weights(const tn_tensor *q, const tn_tensor *k, const tn_tensor *mask,
                             const tn_attrs *attrs);
tn_tensor *heads_in_groups(const tn_tensor *x, const tn_tensor *k);

#endif
