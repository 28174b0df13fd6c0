/* Gradients of conv2d and the pools, one tap of the window at a time. The pixels that a tap meets
 * as the window slides are a strided view of the image. The padding is never made: a tap leaves out
 * the windows in which it falls outside. */
#include "ops/compose/gradients/windows.h"
#include "ops/compose/compositions.h"
#include "ops/compose/gradients/shares.h"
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
    const window_call *s;
    const tn_tensor *g; /* in the form that the op's taps use */
    tn_tensor *total;   /* the gradient so far */
    tn_tensor *winners; /* max_pool2d: the number of the tap that gave each result */
} sweep;

static int64_t tap_count(const window_call *s)
{
    return s->attrs->kernel[0] * s->attrs->kernel[1];
}

/* Where the tap is in the first window. In the padding that is below 0. */
static int64_t first_pixel(const window_call *s, const tap *t, int axis)
{
    return t->position[axis] * s->attrs->dilation[axis] - s->attrs->padding[axis];
}

/* How many windows have the tap before `pixel`. */
static int64_t windows_before(const window_call *s, const tap *t, int axis, int64_t pixel)
{
    int64_t distance = pixel - first_pixel(s, t, axis);
    int64_t count = distance > 0 ? (distance - 1) / s->attrs->stride[axis] + 1 : 0;
    return count < s->g->view.dims[2 + axis] ? count : s->g->view.dims[2 + axis];
}

/* It returns false for a tap that meets only padding. */
static bool tap_init(tap *t, const window_call *s, int64_t number)
{
    int64_t width = s->attrs->kernel[1];
    *t = (tap){.number = number, .position = {number / width, number % width}};
    for (int axis = 0; axis < 2; axis++) {
        t->inside.start[axis] = windows_before(s, t, axis, 0);
        t->inside.end[axis] = windows_before(s, t, axis, s->image.dims[2 + axis]);
    }
    return t->inside.start[0] < t->inside.end[0] && t->inside.start[1] < t->inside.end[1];
}

static tn_tensor *rectangle(const tn_tensor *x, const windows *range)
{
    return tn_slice(tn_slice(x, 2, range->start[0], range->end[0], 1), 3, range->start[1],
                    range->end[1], 1);
}

static tn_tensor *pixels_of_tap(const window_call *s, const tap *t, const tn_tensor *image)
{
    tn_tensor *view = tn_clone(image);
    for (int axis = 0; axis < 2; axis++) {
        int64_t stride = s->attrs->stride[axis];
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
    return deposit(pixels_of_tap(w->s, t, w->total), share, windows_overlap(w->s->attrs));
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

static tn_tensor *filled(const tn_tensor *like, tn_shape shape, double value)
{
    return full_beside(like, like->view.dtype, shape, TN_FLOAT(value));
}

/* What all the taps put into zeros. */
static tn_tensor *sum_of_taps(sweep *w, tn_shape shape, tap_visitor visit)
{
    w->total = filled(w->s->g, shape, 0);
    tn_status status = w->total && w->g ? TN_OK : failed();
    for (int64_t number = 0; number < tap_count(w->s) && status == TN_OK; number++) {
        status = visit_tap(w, number, visit);
    }
    return status == TN_OK ? w->total : NULL;
}

/* [batch, groups, channels of a group, pixels] */
static tn_tensor *in_groups(const window_call *s, const tn_tensor *images)
{
    tn_shape shape = tn_tensor_shape(images);
    int64_t groups = s->attrs->groups;
    return tn_reshape(images, TN_SHAPE(shape.dims[0], groups, shape.dims[1] / groups,
                                       shape.dims[2] * shape.dims[3]));
}

/* The windows that a tap's product covers. All of them spare a copy of the result's gradient, but
 * with much padding they would be far more than the image's pixels. */
static windows covered_windows(const window_call *s, const tap *t)
{
    const int64_t *result = s->g->view.dims;
    tn_shape image = s->image;
    return result[2] * result[3] / 2 > image.dims[2] * image.dims[3]
               ? t->inside
               : (windows){{0, 0}, {result[2], result[3]}};
}

/* [groups, filters of a group, channels of a group] */
static tn_shape tap_matrices(const window_call *s)
{
    tn_shape weight = s->weight_shape;
    return TN_SHAPE(s->attrs->groups, weight.dims[0] / s->attrs->groups, weight.dims[1]);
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
    const window_call *s = w->s;
    windows covered = covered_windows(s, t);
    windows inside = t->inside;
    tn_shape shape = s->image;
    for (int axis = 0; axis < 2; axis++) {
        shape.dims[2 + axis] = covered.end[axis] - covered.start[axis];
        inside.start[axis] -= covered.start[axis];
        inside.end[axis] -= covered.start[axis];
    }
    tn_tensor *weights = transposed(tn_reshape(weights_of_tap(t, s->weight), tap_matrices(s)));
    tn_tensor *share = times_each_image(weights, in_groups(s, rectangle(w->g, &covered)));
    return add_to_pixels(w, t, rectangle(tn_reshape(share, shape), &inside));
}

static tn_status conv_weight_tap(const sweep *w, const tap *t)
{
    const window_call *s = w->s;
    windows covered = covered_windows(s, t);
    const windows *inside = &t->inside;
    tn_list before =
        TN_LIST(0, 0, inside->start[0] - covered.start[0], inside->start[1] - covered.start[1]);
    tn_list after = TN_LIST(0, 0, covered.end[0] - inside->end[0], covered.end[1] - inside->end[1]);
    tn_tensor *pixels = pixels_of_tap(s, t, s->x);
    if (before.values[2] || before.values[3] || after.values[2] || after.values[3]) {
        pixels = tn_pad(pixels, before, after, TN_INT(0));
    }
    tn_shape shape = tap_matrices(s);
    tn_tensor *share = product_to_sum(in_groups(s, rectangle(w->g, &covered)),
                                      transposed(in_groups(s, pixels)), shape);
    tn_tensor *place = weights_of_tap(t, w->total);
    return tn_assign(place, tn_reshape(sum_to_shape(share, shape), tn_tensor_shape(place)));
}

/* If the gradient's rows must be copied to join them, that is done once and not for each tap. */
static sweep conv_sweep(const window_call *s)
{
    return (sweep){.s = s, .g = tn_reshape(in_groups(s, s->g), tn_tensor_shape(s->g))};
}

tn_tensor *conv_input_gradient_by_taps(const window_call *s)
{
    sweep w = conv_sweep(s);
    return sum_of_taps(&w, s->image, conv_image_tap);
}

tn_tensor *conv_weight_gradient_by_taps(const window_call *s)
{
    sweep w = conv_sweep(s);
    return sum_of_taps(&w, s->weight_shape, conv_weight_tap);
}

static tn_status average_tap(const sweep *w, const tap *t)
{
    return add_to_pixels(w, t, rectangle(w->g, &t->inside));
}

tn_tensor *avg_pool_gradient_by_taps(const window_call *s)
{
    sweep w = {.s = s, .g = tn_div_scalar(s->g, TN_INT(tap_count(s)))};
    return sum_of_taps(&w, s->image, average_tap);
}

static tn_status claim(const sweep *w, const tap *t, const tn_tensor *wins)
{
    tn_tensor *winners = rectangle(w->winners, &t->inside);
    return tn_assign(winners,
                     tn_where(wins, filled(w->s->g, TN_SHAPE_SCALAR, (double)t->number), winners));
}

static tn_status claim_maxima(const sweep *w, const tap *t)
{
    const window_call *s = w->s;
    return claim(w, t, tn_eq(pixels_of_tap(s, t, s->x), rectangle(s->y, &t->inside)));
}

static tn_status claim_nans(const sweep *w, const tap *t)
{
    return claim(w, t, tn_isnan(pixels_of_tap(w->s, t, w->s->x)));
}

static tn_tensor *where_tap_wins(const sweep *w, const tap *t, const tn_tensor *values,
                                 const tn_tensor *others)
{
    return tn_where(tn_eq_scalar(rectangle(w->winners, &t->inside), TN_INT(t->number)), values,
                    others);
}

static tn_status maximum_tap(const sweep *w, const tap *t)
{
    tn_tensor *zero = filled(w->g, TN_SHAPE_SCALAR, 0);
    return add_to_pixels(w, t, where_tap_wins(w, t, rectangle(w->g, &t->inside), zero));
}

/* A window's gradient goes to its last NaN, or else to the first pixel that holds its maximum. A
 * later claim replaces an earlier one, so the maxima are claimed from the last tap to the first. */
static tn_status find_winners(sweep *w)
{
    int64_t taps = tap_count(w->s);
    w->winners = filled(w->s->g, tn_tensor_shape(w->s->g), -1);
    for (int64_t number = 0; number < taps; number++) {
        TRY(visit_tap(w, number, claim_nans));
        TRY(visit_tap(w, taps - 1 - number, claim_maxima));
    }
    return TN_OK;
}

tn_tensor *max_pool_gradient_by_taps(const window_call *s)
{
    sweep w = {.s = s, .g = s->g};
    return find_winners(&w) == TN_OK ? sum_of_taps(&w, s->image, maximum_tap) : NULL;
}

static tn_status pick_tap(const sweep *w, const tap *t)
{
    tn_tensor *place = rectangle(w->total, &t->inside);
    return tn_assign(place, where_tap_wins(w, t, pixels_of_tap(w->s, t, w->g), place));
}

tn_tensor *max_pool_pick_by_taps(const window_call *s, const tn_tensor *pixels)
{
    sweep w = {.s = s, .g = pixels};
    return find_winners(&w) == TN_OK ? sum_of_taps(&w, tn_tensor_shape(s->g), pick_tap) : NULL;
}

tn_tensor *max_pool_of(const tn_tensor *x, const tn_attrs *attrs)
{
    return tn_max_pool2d(x, list_of_pair(attrs->kernel), list_of_pair(attrs->stride),
                         list_of_pair(attrs->padding), list_of_pair(attrs->dilation));
}

tn_tensor *window_gradient_by_taps(const op_request *request)
{
    const tn_tensor *last = request->inputs[request->input_count - 1];
    window_call s = {.attrs = &request->args->attrs,
                     .g = request->inputs[0],
                     .x = last,
                     .weight = last,
                     .image = request->results[0].shape};
    switch (request->op) {
    case TN_OP_CONV2D_INPUT_GRADIENT:
        s.weight_shape = tn_tensor_shape(last);
        return conv_input_gradient_by_taps(&s);
    case TN_OP_CONV2D_WEIGHT_GRADIENT:
        s.weight_shape = s.image;
        s.image = tn_tensor_shape(last);
        return conv_weight_gradient_by_taps(&s);
    case TN_OP_MAX_POOL2D_GRADIENT:
        s.y = max_pool_of(last, s.attrs);
        return s.y ? max_pool_gradient_by_taps(&s) : NULL;
    default:
        return avg_pool_gradient_by_taps(&s);
    }
}
