/* The function that a program registered as the gradient of a custom op. */
#ifndef LAYERS_CUSTOM_GRADIENT_H
#define LAYERS_CUSTOM_GRADIENT_H

#include "ops/request.h"

#include <tenon/autodiff.h>

typedef struct custom_gradient {
    tn_gradient_fn function;
    void *context;
} custom_gradient;

/* NULL if there is none. */
const custom_gradient *custom_gradient_of(const custom_op *op);

/* Whether a request's custom op has such a function, or names an op that runs on its device. */
bool custom_has_gradient(const op_request *request);

#endif
