/* Gradients of conv2d and the pools, and those of their gradient ops. */
#include "autodiff/rules/rules.h"
#include "ops/compose/gradients/windows.h"

#define PAIR(s, name) list_of_pair((s)->args->attrs.name)

static tn_list height_and_width(tn_shape shape)
{
    return list_of_pair(shape.dims + 2);
}

static tn_tensor *convolved(const step *s, const tn_tensor *x, const tn_tensor *weight)
{
    return tn_conv2d(x, weight, TN_NO_TENSOR, PAIR(s, stride), PAIR(s, padding), PAIR(s, dilation),
                     s->args->attrs.groups);
}

static tn_tensor *input_gradient(const step *s, const tn_tensor *g, const tn_tensor *weight,
                                 tn_shape image)
{
    return tn_conv2d_input_gradient(g, weight, height_and_width(image), PAIR(s, stride),
                                    PAIR(s, padding), PAIR(s, dilation), s->args->attrs.groups);
}

static tn_tensor *weight_gradient(const step *s, const tn_tensor *g, const tn_tensor *x)
{
    return tn_conv2d_weight_gradient(g, x, PAIR(s, kernel), PAIR(s, stride), PAIR(s, padding),
                                     PAIR(s, dilation), s->args->attrs.groups);
}

static window_call call_of(const step *s)
{
    return (window_call){.attrs = &s->args->attrs,
                         .g = s->g,
                         .x = s->x[0],
                         .weight = s->x[1],
                         .y = s->y[0],
                         .image = operand_shape(s, 0)};
}

static tn_tensor *conv2d(step *s, int32_t index)
{
    if (index == 2) {
        return tn_sum(s->g, TN_AXES(0, 2, 3), false);
    }
    window_call call = call_of(s);
    call.weight_shape = operand_shape(s, 1);
    if (index == 0) {
        return has_kernel(s, TN_OP_CONV2D_INPUT_GRADIENT)
                   ? input_gradient(s, s->g, s->x[1], call.image)
                   : conv_input_gradient_by_taps(&call);
    }
    return has_kernel(s, TN_OP_CONV2D_WEIGHT_GRADIENT) ? weight_gradient(s, s->g, s->x[0])
                                                       : conv_weight_gradient_by_taps(&call);
}

static tn_tensor *avg_pool2d(step *s, int32_t index)
{
    (void)index;
    window_call call = call_of(s);
    return has_kernel(s, TN_OP_AVG_POOL2D_GRADIENT)
               ? tn_avg_pool2d_gradient(s->g, height_and_width(call.image), PAIR(s, kernel),
                                        PAIR(s, stride), PAIR(s, padding))
               : avg_pool_gradient_by_taps(&call);
}

static tn_tensor *max_pool2d(step *s, int32_t index)
{
    (void)index;
    window_call call = call_of(s);
    return has_kernel(s, TN_OP_MAX_POOL2D_GRADIENT)
               ? tn_max_pool2d_gradient(s->g, s->x[0], PAIR(s, kernel), PAIR(s, stride),
                                        PAIR(s, padding), PAIR(s, dilation))
               : max_pool_gradient_by_taps(&call);
}

/* Each gradient op is linear in its first input, and a convolution's in its second too. */

static tn_tensor *conv2d_input_gradient(step *s, int32_t index)
{
    return index == 0 ? convolved(s, s->g, s->x[1]) : weight_gradient(s, s->x[0], s->g);
}

static tn_tensor *conv2d_weight_gradient(step *s, int32_t index)
{
    return index == 0 ? convolved(s, s->x[1], s->g)
                      : input_gradient(s, s->x[0], s->g, operand_shape(s, 1));
}

static tn_tensor *avg_pool2d_gradient(step *s, int32_t index)
{
    (void)index;
    return tn_avg_pool2d(s->g, PAIR(s, kernel), PAIR(s, stride), PAIR(s, padding));
}

static tn_tensor *max_pool2d_gradient(step *s, int32_t index)
{
    if (index == 1) {
        return filled(s, operand_shape(s, 1), 0);
    }
    window_call call = {.attrs = &s->args->attrs, .x = s->x[1], .image = operand_shape(s, 1)};
    call.g = call.y = max_pool_of(call.x, call.attrs);
    return call.y ? max_pool_pick_by_taps(&call, s->g) : NULL;
}

const gradient_rule image_rules[] = {
    {TN_OP_CONV2D, conv2d, {X1, X0, 0}, WIDENS | BY_IMAGES},
    {TN_OP_AVG_POOL2D, avg_pool2d, {0}, WIDENS | BY_PLANES},
    {TN_OP_MAX_POOL2D, max_pool2d, {X0 | Y}, WIDENS | BY_PLANES},
    {TN_OP_CONV2D_INPUT_GRADIENT, conv2d_input_gradient, {X1, X0}, 0},
    {TN_OP_CONV2D_WEIGHT_GRADIENT, conv2d_weight_gradient, {X1, X0}, 0},
    {TN_OP_AVG_POOL2D_GRADIENT, avg_pool2d_gradient, {0}, 0},
    {TN_OP_MAX_POOL2D_GRADIENT, max_pool2d_gradient, {X1, 0}, WIDENS},
    {0},
};

bool image_rule_runs_whole(const step *s)
{
    switch (s->op) {
    case TN_OP_CONV2D:
        return has_kernel(s, TN_OP_CONV2D_INPUT_GRADIENT) &&
               has_kernel(s, TN_OP_CONV2D_WEIGHT_GRADIENT);
    case TN_OP_AVG_POOL2D:
        return has_kernel(s, TN_OP_AVG_POOL2D_GRADIENT);
    default:
        return has_kernel(s, TN_OP_MAX_POOL2D_GRADIENT);
    }
}
