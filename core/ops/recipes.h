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

/* The bool mask [length, keys] of causal attention, on a device that need have no kernel. */
tn_tensor *causal_mask(tn_device *device, int64_t length, int64_t keys);

#endif
