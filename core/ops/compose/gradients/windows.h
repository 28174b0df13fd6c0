/* The gradients of conv2d and the pools, in ops that most devices have. */
#ifndef CORE_GRADIENT_WINDOWS_H
#define CORE_GRADIENT_WINDOWS_H

#include "ops/request.h"

/* A call of one of those ops, with the gradient of its result. It need have only the tensors that
 * are used: `weight` for the gradient of x, `x` for that of the weight, and `x` and `y` for a max
 * pool. */
typedef struct window_call {
    const tn_attrs *attrs; /* as the shape rule left them */
    const tn_tensor *g, *x, *weight, *y;
    tn_shape image, weight_shape;
} window_call;

tn_tensor *conv_input_gradient_by_taps(const window_call *s);
tn_tensor *conv_weight_gradient_by_taps(const window_call *s);
tn_tensor *avg_pool_gradient_by_taps(const window_call *s);
tn_tensor *max_pool_gradient_by_taps(const window_call *s);

/* For each window, the element of `pixels` that lies where the window's gradient would go. */
tn_tensor *max_pool_pick_by_taps(const window_call *s, const tn_tensor *pixels);

tn_tensor *max_pool_of(const tn_tensor *x, const tn_attrs *attrs);

/* The composition of each of the four ops. */
tn_tensor *window_gradient_by_taps(const op_request *request);

static inline tn_list list_of_pair(const int64_t *pair)
{
    return TN_LIST(pair[0], pair[1]);
}

#endif
