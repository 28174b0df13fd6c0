/* Convolutions of 8-bit ints. tn_conv2d_int8 has two spatial axes and pads both sides alike, so
 * any other padding is written out, and the taps along a depth are added up. */
#include "ops/quantized.h"
#include "ops/windows/window.h"

typedef struct integer_operands {
    const tn_tensor *x, *weight, *bias, *x_zero, *weight_zero;
} integer_operands;

static tn_tensor *padded_with_zero_point(node_call *call, const tn_tensor *x, const tn_tensor *zero,
                                         int axis, int64_t before, int64_t after)
{
    if (!x || (before == 0 && after == 0)) {
        return tn_clone(x);
    }
    tn_tensor *value = zero == TN_NO_TENSOR
                           ? filled(call, TN_SHAPE_SCALAR, TN_INT(0), tn_tensor_dtype(x))
                           : tn_reshape(zero, TN_SHAPE_SCALAR);
    tn_shape front = tn_tensor_shape(x), back = front;
    front.dims[axis] = before;
    back.dims[axis] = after;
    const tn_tensor *parts[] = {tn_broadcast_to(value, front), x, tn_broadcast_to(value, back)};
    return tn_concat(parts, 3, axis);
}

/* The height and the width of a list, with `missing` as the height of a line. */
static tn_list last_two(const tn_list *list, int64_t missing)
{
    return TN_LIST(list->count > 1 ? list->values[list->count - 2] : missing,
                   list->values[list->count - 1]);
}

static tn_tensor *convolve_planes(node_call *call, const window *w, integer_operands o)
{
    return tn_conv2d_int8(o.x, o.weight, o.bias, o.x_zero, o.weight_zero, last_two(&w->stride, 1),
                          last_two(&w->before, 0), last_two(&w->dilation, 1),
                          int_attribute(call, "group", 1));
}

static tn_tensor *convolve_volumes(node_call *call, const window *w, integer_operands o,
                                   const tn_list *places)
{
    tn_shape x = tn_tensor_shape(o.x);
    int64_t depth = places->values[0], stride = w->stride.values[0], images = 0;
    if (__builtin_mul_overflow(x.dims[0], depth, &images)) {
        (void)misfit("expected a result of fewer than 2^63 elements");
        return NULL;
    }
    tn_tensor *total = NULL;
    for (int64_t tap = 0; tap < w->kernel.values[0] && (total || tap == 0); tap++) {
        int64_t first = tap * w->dilation.values[0];
        tn_tensor *met = tn_slice(o.x, 2, first, first + (depth - 1) * stride + 1, stride);
        integer_operands part = o;
        part.x =
            tn_reshape(tn_transpose(met, 1, 2), TN_SHAPE(images, x.dims[1], x.dims[3], x.dims[4]));
        part.weight = tn_squeeze(tn_slice(o.weight, 2, tap, tap + 1, 1), TN_AXES(2));
        part.bias = tap == 0 ? o.bias : TN_NO_TENSOR;
        tn_tensor *sums = convolve_planes(call, w, part);
        total = tap == 0 ? sums : tn_add(total, sums);
    }
    tn_shape apart = TN_SHAPE(x.dims[0], depth, tn_tensor_shape(o.weight).dims[0],
                              places->values[1], places->values[2]);
    return tn_transpose(tn_reshape(total, apart), 1, 2);
}

static tn_status read_window_of_weight(node_call *call, int32_t weight, window *w)
{
    tn_list kernel = spatial_dims(input_shape(call, weight));
    return read_window(call, input_shape(call, 0), &kernel, w);
}

static tn_tensor *integer_sums(node_call *call, window w, integer_operands o)
{
    tn_list places;
    if (!o.x || !o.weight || window_places(&w, &places) != TN_OK) {
        return NULL;
    }
    for (int32_t i = 0; i < w.rank; i++) {
        int64_t before = w.before.values[i], after = w.after.values[i];
        int64_t both = i < w.rank - 2 ? 0 : before < after ? before : after;
        o.x = padded_with_zero_point(call, o.x, o.x_zero, 2 + i, before - both, after - both);
        w.before.values[i] = both;
    }
    if (w.rank == 1) {
        o.x = tn_unsqueeze(o.x, TN_AXES(2));
        o.weight = tn_unsqueeze(o.weight, TN_AXES(2));
        return tn_squeeze(convolve_planes(call, &w, o), TN_AXES(2));
    }
    return w.rank == 2 || !o.x ? convolve_planes(call, &w, o)
                               : convolve_volumes(call, &w, o, &places);
}

static tn_status map_conv_integer(node_call *call)
{
    window w;
    TRY(read_window_of_weight(call, 1, &w));
    integer_operands operands = {input(call, 0), input(call, 1), TN_NO_TENSOR,
                                 optional_input(call, 2), optional_input(call, 3)};
    return give(call, 0, integer_sums(call, w, operands));
}

enum { X, X_SCALE, X_ZERO, WEIGHT, WEIGHT_SCALE, WEIGHT_ZERO, Y_SCALE, Y_ZERO, BIAS };

static tn_tensor *single(node_call *call, int32_t index)
{
    return tn_reshape(input(call, index), TN_SHAPE_SCALAR);
}

static tn_status map_qlinear_conv(node_call *call)
{
    window w;
    TRY(read_window_of_weight(call, WEIGHT, &w));
    integer_operands operands = {input(call, X), input(call, WEIGHT), optional_input(call, BIAS),
                                 input(call, X_ZERO), input(call, WEIGHT_ZERO)};
    tn_tensor *sums = integer_sums(call, w, operands);
    TRY(sums ? TN_OK : failed());
    tn_tensor *scales = tn_reshape(input(call, WEIGHT_SCALE), TN_SHAPE(-1));
    TRY(scales ? TN_OK : failed());
    int64_t count = tn_tensor_shape(scales).dims[0], filters = tn_tensor_shape(sums).dims[1];
    if (count != 1 && count != filters) {
        return misfit("expected 1 or %" PRId64 " values in w_scale, got %" PRId64, filters, count);
    }
    scales = tn_div(tn_mul(single(call, X_SCALE), scales), single(call, Y_SCALE));
    tn_tensor *scaled = sums_times(sums, along_axis(scales, rank_of(sums), 1));
    return give(call, 0, round_to_codes(scaled, single(call, Y_ZERO), input_type(call, Y_ZERO)));
}

const op_mapping integer_convolution_mappings[] = {
    {"ConvInteger", map_conv_integer, INPUTS(2, 4), ATTRIBUTES(CONVOLUTION_ATTRIBUTES),
     .traits = MAPS_FRESH, .lack = window_lack},
    {"QLinearConv", map_qlinear_conv, INPUTS(8, 9), ATTRIBUTES(CONVOLUTION_ATTRIBUTES),
     .traits = MAPS_FRESH, .lack = window_lack},
    {0},
};
