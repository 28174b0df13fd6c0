/* One node's share of the way back. */
#ifndef LAYERS_STEP_H
#define LAYERS_STEP_H

#include "autodiff/graph.h"

/* Storage-only and quantized floats have no arithmetic, so their gradients are f32. */
tn_dtype gradient_dtype(tn_dtype dtype);

/* Takes over the handle of the gradient for one edge, which has that edge's shape, dtype and
 * device. */
typedef tn_status (*gradient_sink)(void *context, const edge *to, tn_tensor *gradient);

/* From the gradients of the node's outputs, NULL where none came, computes that of each tracked
 * operand. Everything that it makes is in the caller's scope. */
tn_status step_back(const node *self, tn_tensor *const *gradients, gradient_sink sink,
                    void *context);

#endif
