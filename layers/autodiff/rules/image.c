/* Gradients of conv2d and the pools, one tap of the window at a time. The pixels that a tap meets
 * as the window slides are a strided view of the padded image. */
#include "autodiff/rules/rules.h"
#include "tensor/scope.h"

#include <math.h>

typedef struct sweep {
    step *s;
    const tn_attrs *attrs;
    int64_t tap[2];
    const tn_tensor *image; /* padded */
    tn_tensor *total;       /* the gradient so far */
    const tn_tensor *g;     /* in the form that the op's taps use */
    tn_tensor *unclaimed;   /* max_pool2d: the windows whose maximum no tap has met yet */
} sweep;

static tn_tensor *pixels_of_tap(const sweep *w, const tn_tensor *image)
{
    tn_tensor *view = tn_clone(image);
    for (int i = 0; i < 2; i++) {
        int64_t start = w->tap[i] * w->attrs->dilation[i];
        int64_t last = start + (w->s->g->view.dims[2 + i] - 1) * w->attrs->stride[i];
        view = tn_slice(view, 2 + i, start, last + 1, w->attrs->stride[i]);
    }
    return view;
}

static tn_tensor *weights_of_tap(const sweep *w, const tn_tensor *weight)
{
    return tn_slice(tn_slice(weight, 2, w->tap[0], w->tap[0] + 1, 1), 3, w->tap[1], w->tap[1] + 1,
                    1);
}

static tn_status add_to_pixels(const sweep *w, const tn_tensor *share)
{
    tn_tensor *pixels = pixels_of_tap(w, w->total);
    return tn_assign(pixels, tn_add(pixels, share));
}

static tn_status each_tap(sweep *w, tn_status (*visit)(const sweep *w))
{
    tn_status status = w->total && w->g ? TN_OK : failed();
    for (int64_t i = 0; i < w->attrs->kernel[0] * w->attrs->kernel[1] && status == TN_OK; i++) {
        scope temporaries;
        w->tap[0] = i / w->attrs->kernel[1];
        w->tap[1] = i % w->attrs->kernel[1];
        scope_enter(&temporaries);
        status = visit(w);
        scope_leave(&temporaries, NULL);
    }
    return status;
}

static tn_tensor *padded(const step *s, double value)
{
    const int64_t *padding = s->args->attrs.padding;
    tn_list border = TN_LIST(0, 0, padding[0], padding[1]);
    return tn_pad(s->x[0], border, border, TN_FLOAT(value));
}

/* The gradient of the image: what the taps add to its padded form, without the padding. */
static tn_tensor *image_gradient(sweep *w, tn_status (*visit)(const sweep *w))
{
    const int64_t *padding = w->attrs->padding;
    tn_shape shape = operand_shape(w->s, 0);
    w->total = filled(w->s,
                      TN_SHAPE(shape.dims[0], shape.dims[1], shape.dims[2] + 2 * padding[0],
                               shape.dims[3] + 2 * padding[1]),
                      0);
    if (each_tap(w, visit) != TN_OK) {
        return NULL;
    }
    return tn_slice(tn_slice(w->total, 2, padding[0], padding[0] + shape.dims[2], 1), 3, padding[1],
                    padding[1] + shape.dims[3], 1);
}

/* [batch, groups, channels of a group, pixels] */
static tn_tensor *in_groups(const sweep *w, const tn_tensor *images)
{
    tn_shape shape = tn_tensor_shape(images);
    int64_t groups = w->attrs->groups;
    return tn_reshape(images, TN_SHAPE(shape.dims[0], groups, shape.dims[1] / groups,
                                       shape.dims[2] * shape.dims[3]));
}

static tn_status conv_image_tap(const sweep *w)
{
    tn_shape weight = operand_shape(w->s, 1);
    tn_shape share = tn_tensor_shape(w->s->g);
    int64_t groups = w->attrs->groups;
    tn_tensor *taps = tn_reshape(weights_of_tap(w, w->s->x[1]),
                                 TN_SHAPE(groups, weight.dims[0] / groups, weight.dims[1]));
    share.dims[1] = groups * weight.dims[1];
    return add_to_pixels(w, tn_reshape(tn_matmul(tn_transpose(taps, 1, 2), w->g), share));
}

static tn_status conv_weight_tap(const sweep *w)
{
    tn_tensor *pixels = in_groups(w, pixels_of_tap(w, w->image));
    tn_tensor *share = tn_sum(tn_matmul(w->g, tn_transpose(pixels, 2, 3)), TN_AXES(0), false);
    tn_tensor *place = weights_of_tap(w, w->total);
    return tn_assign(place, tn_reshape(share, tn_tensor_shape(place)));
}

static tn_tensor *conv2d(step *s, int32_t index)
{
    if (index == 2) {
        return tn_sum(s->g, TN_AXES(0, 2, 3), false);
    }
    sweep w = {.s = s, .attrs = &s->args->attrs};
    w.g = in_groups(&w, s->g);
    if (index == 0) {
        return image_gradient(&w, conv_image_tap);
    }
    w.image = padded(s, 0);
    w.total = filled(s, operand_shape(s, 1), 0);
    return each_tap(&w, conv_weight_tap) == TN_OK ? w.total : NULL;
}

static tn_status average_tap(const sweep *w)
{
    return add_to_pixels(w, w->g);
}

static tn_tensor *avg_pool2d(step *s, int32_t index)
{
    (void)index;
    const tn_attrs *attrs = &s->args->attrs;
    tn_tensor *share = tn_div_scalar(s->g, TN_INT(attrs->kernel[0] * attrs->kernel[1]));
    return image_gradient(&(sweep){.s = s, .attrs = attrs, .g = share}, average_tap);
}

/* The first pixel that holds a window's maximum gets all of its gradient. */
static tn_status maximum_tap(const sweep *w)
{
    tn_tensor *pixels = pixels_of_tap(w, w->image);
    tn_tensor *hits = tn_and(tn_or(tn_eq(pixels, w->s->y[0]), tn_isnan(pixels)), w->unclaimed);
    TRY(tn_assign(w->unclaimed, tn_xor(w->unclaimed, hits)));
    return add_to_pixels(w, only_where(w->s, hits, w->g));
}

static tn_tensor *max_pool2d(step *s, int32_t index)
{
    (void)index;
    sweep w = {.s = s, .attrs = &s->args->attrs, .g = s->g, .image = padded(s, -INFINITY)};
    w.unclaimed =
        tn_ones(tn_tensor_shape(s->g), TN_OPTIONS(.device = s->g->device, .dtype = TN_BOOL));
    return image_gradient(&w, maximum_tap);
}

const gradient_rule image_rules[] = {
    {TN_OP_CONV2D, conv2d, {X1, X0, 0}, true},
    {TN_OP_AVG_POOL2D, avg_pool2d, {0}, true},
    {TN_OP_MAX_POOL2D, max_pool2d, {X0 | Y}, true},
    {0},
};
