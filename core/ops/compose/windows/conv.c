#include "ops/compose/windows/conv.h"
#include "ops/compose/windows/axes.h"

#include <stdlib.h>
#include <tenon/ops.h>

/* Puts the windows' places where axis `along` was, and their taps into axis `channels`. */
static tn_tensor *unfold(const tn_tensor *x, int along, const window_axis *axis, int channels)
{
    tn_tensor *cover = window_cover(x, along, axis, 0);
    if (!cover || axis->taps == 1) {
        return window_tap(cover, along, axis, 0);
    }
    const tn_tensor **taps = (const tn_tensor **)calloc((size_t)axis->taps, sizeof(tn_tensor *));
    if (!taps) {
        return fail_null(TN_ERR_OUT_OF_MEMORY, "no host memory is left for the window's taps");
    }
    for (int64_t tap = 0; tap < axis->taps && (tap == 0 || taps[tap - 1]); tap++) {
        taps[tap] = window_tap(cover, along, axis, tap);
    }
    tn_tensor *stacked = tn_stack(taps, (int32_t)axis->taps, channels + 1);
    free((void *)taps);
    if (!stacked) {
        return NULL;
    }
    tn_shape shape = tn_tensor_shape(cover);
    shape.dims[along] = axis->places;
    shape.dims[channels] *= axis->taps;
    return tn_reshape(stacked, shape);
}

/* [A, B, C, H, W] as [A B, C, H, W]. */
static tn_tensor *join_first_axes(const tn_tensor *x)
{
    const int64_t *dims = x ? x->view.dims : NULL;
    return x ? tn_reshape(x, TN_SHAPE(dims[0] * dims[1], dims[2], dims[3], dims[4])) : NULL;
}

/* The weight with its taps along the depth in its second axis. */
static tn_tensor *flat_weight(const op_request *request, const window_axis *axes)
{
    const int64_t *dims = input_view(request, 1)->dims;
    return tn_reshape(request->inputs[1], TN_SHAPE(dims[0], dims[1] * axes[DEPTH].taps,
                                                   axes[HEIGHT].taps, axes[WIDTH].taps));
}

/* Adds the bias, if there is one, to y, which has the result's elements in their order. */
static tn_tensor *biased_result(const op_request *request, const tn_tensor *y)
{
    tn_shape shape = request->results[0].shape;
    tn_tensor *result = tn_reshape(y, shape);
    if (!optional_view(request, 2)) {
        return tn_contiguous(result);
    }
    tn_shape column = {.rank = shape.rank - 1, .dims = {shape.dims[1], 1, 1, 1}};
    return tn_add(result, tn_reshape(request->inputs[2], column));
}

tn_tensor *conv_by_conv2d(const op_request *request)
{
    window_axis axes[SPATIAL_AXES];
    window_axes_of(request, axes);
    tn_shape shape = request->results[0].shape;
    tn_tensor *x = as_volumes(request->inputs[0]);
    for (int i = HEIGHT; i <= WIDTH; i++) {
        x = pad_unevenly(x, 2 + i, &axes[i], INT32_MAX, 0);
    }
    x = join_first_axes(unfold(tn_transpose(x, 1, 2), 1, &axes[DEPTH], 2));
    tn_tensor *y = tn_conv2d(x, flat_weight(request, axes),
                             optional_view(request, 2) ? request->inputs[2] : TN_NO_TENSOR,
                             ACROSS(axes, stride), ACROSS(axes, before), ACROSS(axes, dilation),
                             request->args->attrs.groups);
    if (axes[DEPTH].places > 1) {
        y = tn_reshape(y, TN_SHAPE(shape.dims[0], axes[DEPTH].places, shape.dims[1],
                                   axes[HEIGHT].places, axes[WIDTH].places));
        y = tn_contiguous(tn_transpose(y, 1, 2));
    }
    return tn_reshape(y, shape);
}

tn_tensor *conv_by_product(const op_request *request)
{
    window_axis axes[SPATIAL_AXES];
    window_axes_of(request, axes);
    const int64_t *weight = input_view(request, 1)->dims;
    int64_t groups = request->args->attrs.groups, terms = weight[1], places = 1;
    tn_tensor *x = as_volumes(request->inputs[0]);
    for (int i = DEPTH; i <= WIDTH; i++) {
        x = unfold(x, 2 + i, &axes[i], 1);
        terms *= axes[i].taps;
        places *= axes[i].places;
    }
    tn_tensor *filters =
        tn_reshape(request->inputs[1], TN_SHAPE(groups, weight[0] / groups, terms));
    tn_shape windows = TN_SHAPE(input_view(request, 0)->dims[0], groups, terms, places);
    return biased_result(request, tn_matmul(filters, tn_reshape(x, windows)));
}

/* The gradient op cuts the same padding off both ends of all that the windows cover, and may go on
 * for less than a stride. This is the axis nearest to the call's that it can give. */
static window_axis nearest_symmetric(window_axis axis)
{
    int64_t end = axis.before + axis.size, longest = window_reach(&axis) + axis.stride - 1;
    int64_t most = longest > end ? longest - end : 0;
    axis.before = axis.before < most ? axis.before : most;
    int64_t size = (end < longest ? end : longest) - axis.before;
    int64_t least = window_reach(&axis) - 2 * axis.before;
    axis.size = size > least ? size : least;
    return axis;
}

/* Adds up [B, F, places, taps, pixels] along the depth. Neighbouring taps that no other window
 * overlaps are moved together. */
static tn_tensor *fold_depth(const tn_tensor *shares, const window_axis *axis)
{
    int64_t step = axis->places > 1 ? axis->stride : axis->taps;
    int64_t together = axis->dilation == 1 ? step : 1;
    tn_tensor *total = NULL;
    for (int64_t tap = 0; tap < axis->taps && shares; tap += together) {
        int64_t end = tap + together < axis->taps ? tap + together : axis->taps;
        tn_tensor *spaced = padded_slice(tn_slice(shares, 3, tap, end, 1), 3, 0, step, 0);
        if (!spaced) {
            return NULL;
        }
        const int64_t *dims = spaced->view.dims;
        tn_tensor *line = tn_reshape(spaced, TN_SHAPE(dims[0], dims[1], dims[2] * step, dims[4]));
        line = padded_slice(line, 2, axis->before - tap * axis->dilation, axis->size, 0);
        total = tap == 0 ? line : tn_add(total, line);
    }
    return total;
}

tn_tensor *conv_transpose_by_gradient(const op_request *request)
{
    window_axis axes[SPATIAL_AXES], given[SPATIAL_AXES];
    window_axes_of(request, axes);
    for (int i = HEIGHT; i <= WIDTH; i++) {
        given[i] = nearest_symmetric(axes[i]);
    }
    tn_tensor *x = join_first_axes(tn_transpose(as_volumes(request->inputs[0]), 1, 2));
    tn_tensor *y = tn_conv2d_input_gradient(x, flat_weight(request, axes), ACROSS(given, size),
                                            ACROSS(given, stride), ACROSS(given, before),
                                            ACROSS(given, dilation), request->args->attrs.groups);
    for (int i = HEIGHT; i <= WIDTH; i++) {
        y = padded_slice(y, 1 + i, axes[i].before - given[i].before, axes[i].size, 0);
    }
    if (y && (axes[DEPTH].size > 1 || !window_is_trivial(&axes[DEPTH]))) {
        const int64_t *out = request->results[0].shape.dims;
        y = tn_reshape(y, TN_SHAPE(out[0], axes[DEPTH].places, out[1], axes[DEPTH].taps,
                                   axes[HEIGHT].size * axes[WIDTH].size));
        y = fold_depth(tn_transpose(y, 1, 2), &axes[DEPTH]);
    }
    return biased_result(request, y);
}
