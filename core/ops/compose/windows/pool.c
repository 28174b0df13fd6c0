#include "ops/compose/windows/pool.h"
#include "ops/compose/operands.h"
#include "ops/compose/windows/axes.h"

#include <math.h>

/* Pools [B, C, D, H, W]. A mean counts every tap. */
typedef tn_tensor *(*pool_method)(const tn_tensor *x, const window_axis *axes, bool is_max);

/* Pools the last two axes of [B, C, H, W]. */
static tn_tensor *pool_planes(tn_tensor *x, window_axis down, window_axis across, bool is_max)
{
    window_axis axes[SPATIAL_AXES] = {[HEIGHT] = down, [WIDTH] = across};
    for (int i = HEIGHT; i <= WIDTH; i++) {
        x = pad_unevenly(x, 1 + i, &axes[i], axes[i].taps / 2, is_max ? -INFINITY : 0);
    }
    tn_list taps = ACROSS(axes, taps), stride = ACROSS(axes, stride);
    return is_max ? tn_max_pool2d(x, taps, stride, ACROSS(axes, before), ACROSS(axes, dilation))
                  : tn_avg_pool2d(x, taps, stride, ACROSS(axes, before));
}

static tn_tensor *by_pool2d(const tn_tensor *x, const window_axis *axes, bool is_max)
{
    if (!x) {
        return NULL;
    }
    const int64_t *dims = x->view.dims;
    tn_tensor *y = tn_reshape(x, TN_SHAPE(dims[0], dims[1] * dims[2], dims[3], dims[4]));
    y = pool_planes(y, axes[HEIGHT], axes[WIDTH], is_max);
    if (y && !window_is_trivial(&axes[DEPTH])) {
        int64_t pixels = axes[HEIGHT].places * axes[WIDTH].places;
        y = pool_planes(tn_reshape(y, TN_SHAPE(dims[0], dims[1], dims[2], pixels)), axes[DEPTH],
                        (window_axis){pixels, pixels, 1, 1, 1, 0, 0}, is_max);
    }
    return tn_reshape(
        y, TN_SHAPE(dims[0], dims[1], axes[DEPTH].places, axes[HEIGHT].places, axes[WIDTH].places));
}

/* A mean's terms are scaled first, so that their sum stays in the dtype's range. */
static tn_tensor *fold_taps(const tn_tensor *x, int along, const window_axis *axis, bool is_max)
{
    const tn_tensor *terms = is_max ? x : tn_div_scalar(x, TN_INT(axis->taps));
    tn_tensor *cover = window_cover(terms, along, axis, is_max ? -INFINITY : 0);
    if (axis->places == 1 || axis->taps == 1) {
        int kept = axis->places == 1 ? along : along + 1;
        tn_tensor *line = axis->places == 1
                              ? tn_slice(cover, along, 0, window_span(axis), axis->dilation)
                              : tn_unsqueeze(window_tap(cover, along, axis, 0), TN_AXES(kept));
        return (is_max ? tn_max : tn_sum)(line, TN_AXES(kept), kept == along);
    }
    tn_tensor *total = window_tap(cover, along, axis, 0);
    for (int64_t tap = 1; tap < axis->taps && total; tap++) {
        tn_tensor *next =
            (is_max ? tn_maximum : tn_add)(total, window_tap(cover, along, axis, tap));
        tn_release(total);
        total = next;
    }
    return total;
}

/* The width is folded in any case, so that the result is never a view of x. */
static tn_tensor *by_taps(const tn_tensor *x, const window_axis *axes, bool is_max)
{
    for (int i = DEPTH; i < WIDTH; i++) {
        x = window_is_trivial(&axes[i]) ? x : fold_taps(x, 2 + i, &axes[i], is_max);
    }
    return fold_taps(x, 2 + WIDTH, &axes[WIDTH], is_max);
}

/* Divides by the share of each window's taps that count, which is the same mean of ones. */
static tn_tensor *without_uncounted(const op_request *request, tn_tensor *means, pool_method pool)
{
    window_axis axes[SPATIAL_AXES];
    window_axes_of(request, axes);
    tn_shape counted = TN_SHAPE(1, 1, 1, 1, 1);
    bool all_count = true;
    for (int i = DEPTH; i <= WIDTH; i++) {
        window_axis *axis = &axes[i];
        if (request->args->attrs.count_padding) {
            axis->size += axis->before + axis->after;
            axis->before = 0;
        }
        if (axis->before == 0 && window_reach(axis) <= axis->size) {
            *axis = (window_axis){1, 1, 1, 1, 1, 0, 0};
        } else {
            all_count = false;
        }
        counted.dims[2 + i] = axis->size;
    }
    if (all_count || !means) {
        return means;
    }
    return tn_div(means, pool(tn_broadcast_to(constant_like(means, 1), counted), axes, false));
}

static tn_tensor *pool_by(const op_request *request, pool_method pool)
{
    window_axis axes[SPATIAL_AXES];
    window_axes_of(request, axes);
    bool is_max = request->op == TN_OP_MAX_POOL;
    tn_tensor *y = pool(as_volumes(request->inputs[0]), axes, is_max);
    return tn_reshape(is_max ? y : without_uncounted(request, y, pool), request->results[0].shape);
}

tn_tensor *pool_by_pool2d(const op_request *request)
{
    return pool_by(request, by_pool2d);
}

tn_tensor *pool_by_taps(const op_request *request)
{
    return pool_by(request, by_taps);
}

bool pool_is_dilated(const op_args *args)
{
    for (int i = DEPTH; i <= WIDTH && args; i++) {
        if (args->attrs.window.dilation[i] > 1 && args->attrs.window.kernel[i] > 1) {
            return true;
        }
    }
    return false;
}
