#include "ops/compose/windows/axes.h"

#include <tenon/ops.h>

static int64_t spatial_size(int32_t rank, const int64_t *dims, int32_t i)
{
    int32_t axis = rank - SPATIAL_AXES + i;
    return axis >= 2 ? dims[axis] : 1;
}

void window_axes_of(const op_request *request, window_axis axes[SPATIAL_AXES])
{
    const tn_window *window = &request->args->attrs.window;
    const tn_operand *x = input_view(request, 0);
    bool transposed = request->op == TN_OP_CONV_TRANSPOSE;
    for (int32_t i = 0; i < SPATIAL_AXES; i++) {
        int64_t in = spatial_size(x->rank, x->dims, i);
        int64_t out = spatial_size(x->rank, request->results[0].shape.dims, i);
        axes[i] = (window_axis){.size = transposed ? out : in,
                                .places = transposed ? in : out,
                                .taps = window->kernel[i],
                                .stride = window->stride[i],
                                .dilation = window->kernel[i] > 1 ? window->dilation[i] : 1,
                                .before = window->before[i],
                                .after = window->after[i]};
    }
}

bool window_is_trivial(const window_axis *axis)
{
    return axis->taps == 1 && axis->before == 0 && axis->places == axis->size &&
           (axis->stride == 1 || axis->size == 1);
}

/* Whether the padding before the image, if it is put on both sides, gives the same windows. */
static bool window_is_symmetric(const window_axis *axis)
{
    int64_t spare = axis->size + axis->before - window_reach(axis) + axis->before;
    return spare >= 0 && spare < axis->stride;
}

bool window_is_plain(const op_request *request)
{
    window_axis axes[SPATIAL_AXES];
    window_axes_of(request, axes);
    bool is_pool = op_table[request->op].family == TN_FAMILY_POOL_ND;
    for (const window_axis *axis = &axes[HEIGHT]; axis <= &axes[WIDTH]; axis++) {
        if (!window_is_symmetric(axis) || (is_pool && axis->before > axis->taps / 2)) {
            return false;
        }
    }
    return axes[DEPTH].size == 1 && window_is_trivial(&axes[DEPTH]);
}

tn_tensor *as_volumes(const tn_tensor *x)
{
    if (!x) {
        return NULL;
    }
    tn_shape shape = TN_SHAPE(x->view.dims[0], x->view.dims[1], 1, 1, 1);
    for (int32_t i = 0; i < SPATIAL_AXES; i++) {
        shape.dims[2 + i] = spatial_size(x->view.rank, x->view.dims, i);
    }
    return tn_reshape(x, shape);
}

static int64_t clamped(int64_t value, int64_t least, int64_t most)
{
    return value < least ? least : value > most ? most : value;
}

tn_tensor *padded_slice(const tn_tensor *x, int along, int64_t start, int64_t length, double fill)
{
    if (!x) {
        return NULL;
    }
    int64_t first = clamped(start, 0, x->view.dims[along]);
    int64_t end = clamped(start + length, 0, x->view.dims[along]);
    tn_list before = {.count = x->view.rank}, after = before;
    before.values[along] = clamped(-start, 0, length);
    after.values[along] = length - before.values[along] - (end - first);
    tn_tensor *inside = tn_slice(x, along, first, end, 1);
    return end - first == length ? inside : tn_pad(inside, before, after, TN_FLOAT(fill));
}

tn_tensor *pad_unevenly(const tn_tensor *x, int along, window_axis *axis, int64_t most, double fill)
{
    if (window_is_symmetric(axis) && axis->before <= most) {
        return tn_clone(x);
    }
    int64_t past = window_reach(axis) - axis->before - axis->size;
    int64_t both = clamped(past, 0, axis->before < most ? axis->before : most);
    int64_t front = axis->before - both, back = past > both ? past - both : 0;
    axis->before = both;
    return padded_slice(x, along, -front, front + axis->size + back, fill);
}

tn_tensor *window_cover(const tn_tensor *x, int along, const window_axis *axis, double fill)
{
    return padded_slice(x, along, -axis->before, window_reach(axis), fill);
}

tn_tensor *window_tap(const tn_tensor *cover, int along, const window_axis *axis, int64_t tap)
{
    int64_t first = tap * axis->dilation;
    return tn_slice(cover, along, first, first + (axis->places - 1) * axis->stride + 1,
                    axis->stride);
}
