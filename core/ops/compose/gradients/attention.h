/* The gradients of attention, in ops that most devices have. */
#ifndef CORE_GRADIENT_ATTENTION_H
#define CORE_GRADIENT_ATTENTION_H

#include "ops/request.h"

/* A call of attention, with the gradient of its result. Each array is for q, k, v and the mask. v
 * may be NULL if no other gradient than its own is wanted. */
typedef struct attention_call {
    const tn_attrs *attrs; /* as the shape rule left them */
    const tn_tensor *g, *x[4];
    tn_shape shapes[4];
    bool wanted[4];
    bool in_one_tile; /* it then writes to no tensor, as it must not if an input is tracked */
} attention_call;

/* Sets the wanted ones of four gradients, for a call with keys and a result. They may be in a wider
 * dtype, and have the axes of a broadcast. */
tn_status attention_gradients_in_tiles(const attention_call *s, tn_tensor **gradients);

/* The composition of attention_gradient. */
tn_status attention_gradient_in_tiles(op_request *request);

#endif
