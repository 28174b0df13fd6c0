/* The steps of a story that record more than one plain node: quantized operands, layers that a
 * device may have to compose, and gradients. */
#include "graph_story.h"

tn_tensor *step_quantized(story *self)
{
    tn_tensor *x = any_floats(self, 2);
    tn_dtype dtype = tn_tensor_dtype(x);
    tn_scheme scheme = (tn_scheme)(1 + choose(&self->input, TN_SCHEME_COUNT - 1));
    int64_t block = (int64_t)16 * choose(&self->input, 3);
    int way = choose(&self->input, 6);
    tn_tensor *source = way < 3 ? x : operand(self, TN_SHAPE(3, tn_tensor_dim(x, -1)), dtype);
    tn_tensor *packed = tn_quantize(source, scheme, block);
    expect_within(self, source, 0, MOST_TAME);
    if (way == 5) {
        return tn_take(packed, new_indices(self, 2, 3), 0);
    }
    if (way >= 3) {
        return summed(self,
                      way == 3 ? tn_linear(x, packed, TN_NO_TENSOR)
                               : tn_matmul(x, tn_transpose(packed, 0, 1)),
                      x);
    }
    return way == 0   ? tn_dequantize(packed, dtype)
           : way == 1 ? tn_dequantize(tn_transpose(packed, -1, -2), dtype)
                      : tn_add(x, tn_slice(packed, 0, 0, 1, 1));
}

/* `x` has four axes. It may be tracked for gradients, and so has no other operand. */
static tn_tensor *any_layer(story *self, const tn_tensor *x, bool is_smooth)
{
    const tn_list one = TN_AXES(1, 1), two = TN_AXES(2, 2);
    switch (choose(&self->input, is_smooth ? 10 : 12)) {
    case 0:
        return tn_attention(x, x, x, TN_NO_TENSOR, TN_FLOAT(0.125), choose(&self->input, 2));
    case 1:
        return tn_avg_pool2d(x, two, two, one);
    case 2:
        return tn_group_norm(x, TN_NO_TENSOR, TN_NO_TENSOR, 1, 0.25);
    case 3:
        return tn_log_softmax(x, choose(&self->input, 4));
    case 4:
        return tn_mish(x);
    case 5:
        return tn_layer_norm(x, TN_NO_TENSOR, TN_NO_TENSOR, 0.25);
    case 6:
        return tn_pad_with(x, TN_AXES(0, 0, 1, 0), TN_AXES(0, 0, 0, 1), TN_BORDER_EDGE);
    case 7:
        return tn_matmul(tn_slice(x, 2, 0, 1, 1), tn_transpose(x, 2, 3));
    case 8:
        return tn_resize(x, TN_AXES(3, 2), TN_INTERPOLATION_LINEAR, TN_COORDINATES_HALF_PIXEL);
    case 9:
        return tn_mul(tn_flip(x, TN_AXES(1)), tn_mean(x, TN_AXES(2), true));
    case 10:
        return tn_max_pool2d(x, two, one, one, one);
    default:
        return tn_rope(x, new_indices(self, tn_tensor_dim(x, 2), tn_tensor_dim(x, 2)), 100, 0,
                       false);
    }
}

static tn_tensor *any_images(story *self)
{
    tn_tensor *x = any_floats(self, 4);
    return tn_tensor_shape(x).rank == 4 && tn_tensor_dim(x, 2) <= 64 ? x : NULL;
}

tn_tensor *step_layer(story *self)
{
    tn_tensor *x = any_images(self);
    return x ? summed(self, any_layer(self, x, false), x) : NULL;
}

tn_tensor *step_gradient(story *self)
{
    tn_tensor *x = any_images(self);
    if (!x) {
        return NULL;
    }
    tn_tensor *tracked = tn_require_grad(tn_to_device(x, tn_device_autodiff(self->device)));
    tn_tensor *y = tn_tanh(any_layer(self, tracked, true));
    tn_gradients *gradients = tn_backward(tn_sum(y, TN_ALL_AXES, false));
    tn_tensor *gradient = tn_to_device(tn_grad(gradients, tracked), self->device);
    tn_gradients_release(gradients);
    /* The noise does not reach inside, so a narrow dtype or a large operand has no bound. */
    self->is_wild |= tn_tensor_dtype(x) != TN_F32 && tn_tensor_dtype(x) != TN_F64;
    self->is_rounded = true;
    expect_within(self, x, 0, 4);
    return summed(self, tn_contiguous(gradient), x);
}
