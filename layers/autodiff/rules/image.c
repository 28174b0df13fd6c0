/* Gradients of conv2d and the pools, one tap of the window at a time. The pixels that a tap meets
 * as the window slides are a strided view of the image. The padding is never made: a tap leaves out
 * the windows in which it falls outside. */
#include "autodiff/rules/product.h"
#include "autodiff/rules/rules.h"
#include "tensor/scope.h"

/* A rectangle of windows, which is one of the result's pixels too. */
typedef struct windows {
    int64_t start[2], end[2];
} windows;

typedef struct tap {
    int64_t number; /* in row-major order */
    int64_t position[2];
    windows inside; /* those in which it meets a pixel */
} tap;

/* What the taps of one gradient share. */
typedef struct sweep {
    const step *s;
    const tn_tensor *g; /* in the form that the op's taps use */
    tn_tensor *total;   /* the gradient so far */
    tn_tensor *winners; /* max_pool2d: the number of the tap that gave each result */
} sweep;

static int64_t tap_count(const step *s)
{
    return s->args->attrs.kernel[0] * s->args->attrs.kernel[1];
}

/* Where the tap is in the first window. In the padding that is below 0. */
static int64_t first_pixel(const step *s, const tap *t, int axis)
{
    return t->position[axis] * s->args->attrs.dilation[axis] - s->args->attrs.padding[axis];
}

/* How many windows have the tap before `pixel`. */
static int64_t windows_before(const step *s, const tap *t, int axis, int64_t pixel)
{
    int64_t distance = pixel - first_pixel(s, t, axis);
    int64_t count = distance > 0 ? (distance - 1) / s->args->attrs.stride[axis] + 1 : 0;
    return count < s->g->view.dims[2 + axis] ? count : s->g->view.dims[2 + axis];
}

/* It returns false for a tap that meets only padding. */
static bool tap_init(tap *t, const step *s, int64_t number)
{
    int64_t width = s->args->attrs.kernel[1];
    *t = (tap){.number = number, .position = {number / width, number % width}};
    for (int axis = 0; axis < 2; axis++) {
        t->inside.start[axis] = windows_before(s, t, axis, 0);
        t->inside.end[axis] = windows_before(s, t, axis, operand_shape(s, 0).dims[2 + axis]);
    }
    return t->inside.start[0] < t->inside.end[0] && t->inside.start[1] < t->inside.end[1];
}

static tn_tensor *rectangle(const tn_tensor *x, const windows *range)
{
    return tn_slice(tn_slice(x, 2, range->start[0], range->end[0], 1), 3, range->start[1],
                    range->end[1], 1);
}

static tn_tensor *pixels_of_tap(const step *s, const tap *t, const tn_tensor *image)
{
    tn_tensor *view = tn_clone(image);
    for (int axis = 0; axis < 2; axis++) {
        int64_t stride = s->args->attrs.stride[axis];
        int64_t first = first_pixel(s, t, axis);
        view = tn_slice(view, 2 + axis, first + t->inside.start[axis] * stride,
                        first + (t->inside.end[axis] - 1) * stride + 1, stride);
    }
    return view;
}

static tn_tensor *weights_of_tap(const tap *t, const tn_tensor *weight)
{
    return rectangle(weight, &(windows){{t->position[0], t->position[1]},
                                        {t->position[0] + 1, t->position[1] + 1}});
}

static bool windows_overlap(const tn_attrs *attrs)
{
    return (attrs->kernel[0] - 1) * attrs->dilation[0] >= attrs->stride[0] ||
           (attrs->kernel[1] - 1) * attrs->dilation[1] >= attrs->stride[1];
}

static tn_status add_to_pixels(const sweep *w, const tap *t, const tn_tensor *share)
{
    return deposit(pixels_of_tap(w->s, t, w->total), share, windows_overlap(&w->s->args->attrs));
}

typedef tn_status (*tap_visitor)(const sweep *w, const tap *t);

static tn_status visit_tap(const sweep *w, int64_t number, tap_visitor visit)
{
    tap t;
    if (!tap_init(&t, w->s, number)) {
        return TN_OK;
    }
    scope temporaries;
    scope_enter(&temporaries);
    tn_status status = visit(w, &t);
    scope_leave(&temporaries, NULL);
    return status;
}

/* The gradient of operand number `index`: what all the taps put into zeros. */
static tn_tensor *sum_of_taps(sweep *w, int32_t index, tap_visitor visit)
{
    w->total = filled(w->s, operand_shape(w->s, index), 0);
    tn_status status = w->total && w->g ? TN_OK : failed();
    for (int64_t number = 0; number < tap_count(w->s) && status == TN_OK; number++) {
        status = visit_tap(w, number, visit);
    }
    return status == TN_OK ? w->total : NULL;
}

/* [batch, groups, channels of a group, pixels] */
static tn_tensor *in_groups(const step *s, const tn_tensor *images)
{
    tn_shape shape = tn_tensor_shape(images);
    int64_t groups = s->args->attrs.groups;
    return tn_reshape(images, TN_SHAPE(shape.dims[0], groups, shape.dims[1] / groups,
                                       shape.dims[2] * shape.dims[3]));
}

/* The windows that a tap's product covers. All of them spare a copy of the result's gradient, but
 * with much padding they would be far more than the image's pixels. */
static windows covered_windows(const step *s, const tap *t)
{
    const int64_t *result = s->g->view.dims;
    tn_shape image = operand_shape(s, 0);
    return result[2] * result[3] / 2 > image.dims[2] * image.dims[3]
               ? t->inside
               : (windows){{0, 0}, {result[2], result[3]}};
}

/* [groups, filters of a group, channels of a group] */
static tn_shape tap_matrices(const step *s)
{
    tn_shape weight = operand_shape(s, 1);
    return TN_SHAPE(s->args->attrs.groups, weight.dims[0] / s->args->attrs.groups, weight.dims[1]);
}

/* The product of [groups, rows, inner] with [batch, groups, inner, pixels]. Small images go side by
 * side into one product, so that the weights are neither read nor copied for each of them. */
static tn_tensor *times_each_image(const tn_tensor *weights, const tn_tensor *images)
{
    if (!weights || !images) {
        return NULL;
    }
    int64_t rows = weights->view.dims[1];
    int64_t batch = images->view.dims[0];
    int64_t groups = images->view.dims[1];
    int64_t inner = images->view.dims[2];
    int64_t pixels = images->view.dims[3];
    if (rows * inner <= (rows + inner) * pixels) {
        return tn_matmul(weights, images);
    }
    tn_tensor *joined = tn_reshape(tn_permute(images, TN_AXES(1, 2, 0, 3)),
                                   TN_SHAPE(groups, inner, batch * pixels));
    return tn_permute(tn_reshape(tn_matmul(weights, joined), TN_SHAPE(groups, rows, batch, pixels)),
                      TN_AXES(2, 0, 1, 3));
}

static tn_status conv_image_tap(const sweep *w, const tap *t)
{
    const step *s = w->s;
    windows covered = covered_windows(s, t);
    windows inside = t->inside;
    tn_shape shape = operand_shape(s, 0);
    for (int axis = 0; axis < 2; axis++) {
        shape.dims[2 + axis] = covered.end[axis] - covered.start[axis];
        inside.start[axis] -= covered.start[axis];
        inside.end[axis] -= covered.start[axis];
    }
    tn_tensor *weights = transposed(tn_reshape(weights_of_tap(t, s->x[1]), tap_matrices(s)));
    tn_tensor *share = times_each_image(weights, in_groups(s, rectangle(w->g, &covered)));
    return add_to_pixels(w, t, rectangle(tn_reshape(share, shape), &inside));
}

static tn_status conv_weight_tap(const sweep *w, const tap *t)
{
    const step *s = w->s;
    windows covered = covered_windows(s, t);
    const windows *inside = &t->inside;
    tn_list before =
        TN_LIST(0, 0, inside->start[0] - covered.start[0], inside->start[1] - covered.start[1]);
    tn_list after = TN_LIST(0, 0, covered.end[0] - inside->end[0], covered.end[1] - inside->end[1]);
    tn_tensor *pixels = pixels_of_tap(s, t, s->x[0]);
    if (before.values[2] || before.values[3] || after.values[2] || after.values[3]) {
        pixels = tn_pad(pixels, before, after, TN_INT(0));
    }
    tn_shape shape = tap_matrices(s);
    tn_tensor *share = product_to_sum(in_groups(s, rectangle(w->g, &covered)),
                                      transposed(in_groups(s, pixels)), shape);
    tn_tensor *place = weights_of_tap(t, w->total);
    return tn_assign(place, tn_reshape(sum_to_shape(share, shape), tn_tensor_shape(place)));
}

static tn_tensor *conv2d(step *s, int32_t index)
{
    if (index == 2) {
        return tn_sum(s->g, TN_AXES(0, 2, 3), false);
    }
    /* If its rows must be copied to join them, that is done once and not for each tap. */
    sweep w = {.s = s, .g = tn_reshape(in_groups(s, s->g), tn_tensor_shape(s->g))};
    return sum_of_taps(&w, index, index == 0 ? conv_image_tap : conv_weight_tap);
}

static tn_status average_tap(const sweep *w, const tap *t)
{
    return add_to_pixels(w, t, rectangle(w->g, &t->inside));
}

static tn_tensor *avg_pool2d(step *s, int32_t index)
{
    sweep w = {.s = s, .g = tn_div_scalar(s->g, TN_INT(tap_count(s)))};
    return sum_of_taps(&w, index, average_tap);
}

static tn_status claim(const sweep *w, const tap *t, const tn_tensor *wins)
{
    tn_tensor *winners = rectangle(w->winners, &t->inside);
    return tn_assign(winners, tn_where(wins, constant(w->s, (double)t->number), winners));
}

static tn_status claim_maxima(const sweep *w, const tap *t)
{
    const step *s = w->s;
    return claim(w, t, tn_eq(pixels_of_tap(s, t, s->x[0]), rectangle(s->y[0], &t->inside)));
}

static tn_status claim_nans(const sweep *w, const tap *t)
{
    return claim(w, t, tn_isnan(pixels_of_tap(w->s, t, w->s->x[0])));
}

static tn_status maximum_tap(const sweep *w, const tap *t)
{
    tn_tensor *wins = tn_eq_scalar(rectangle(w->winners, &t->inside), TN_INT(t->number));
    return add_to_pixels(w, t, only_where(w->s, wins, rectangle(w->g, &t->inside)));
}

/* A window's gradient goes to its last NaN, or else to the first pixel that holds its maximum. A
 * later claim replaces an earlier one, so the maxima are claimed from the last tap to the first. */
static tn_tensor *max_pool2d(step *s, int32_t index)
{
    sweep w = {.s = s, .g = s->g, .winners = filled(s, tn_tensor_shape(s->g), -1)};
    for (int64_t number = 0; number < tap_count(s); number++) {
        if (visit_tap(&w, number, claim_nans) != TN_OK ||
            visit_tap(&w, tap_count(s) - 1 - number, claim_maxima) != TN_OK) {
            return NULL;
        }
    }
    return sum_of_taps(&w, index, maximum_tap);
}

const gradient_rule image_rules[] = {
    {TN_OP_CONV2D, conv2d, {X1, X0, 0}, WIDENS | BY_IMAGES},
    {TN_OP_AVG_POOL2D, avg_pool2d, {0}, WIDENS | BY_PLANES},
    {TN_OP_MAX_POOL2D, max_pool2d, {X0 | Y}, WIDENS | BY_PLANES},
    {0},
};
