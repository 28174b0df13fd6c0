/* Convolutions of floats. */
#include "ops/windows/window.h"

static tn_status convolve(node_call *call, tn_tensor **y)
{
    window w;
    tn_list kernel = spatial_dims(input_shape(call, 1));
    TRY(read_window(call, input_shape(call, 0), &kernel, &w));
    *y = tn_conv(input(call, 0), input(call, 1), optional_input(call, 2), w.stride,
                 window_padding(&w), w.dilation, int_attribute(call, "group", 1));
    return *y ? TN_OK : failed();
}

static tn_status map_conv(node_call *call)
{
    tn_tensor *y = NULL;
    TRY(convolve(call, &y));
    return give(call, 0, y);
}

/* In the order of the row's choices. */
enum { RELU, TANH, SIGMOID, LEAKY_RELU, CLIP, HARD_SIGMOID };

static tn_status map_fused_conv(node_call *call)
{
    const proto_attribute *given = find_attribute(call, "activation_params");
    int32_t activation = choice_attribute(call, "activation");
    int32_t needed = activation < LEAKY_RELU ? 0 : activation == LEAKY_RELU ? 1 : 2;
    int32_t count = given ? given->count : 0;
    if (count < needed) {
        return misfit("expected %d activation_params, got %d", needed, count);
    }
    double first = count > 0 ? given->floats[0] : 0, second = count > 1 ? given->floats[1] : 0;
    tn_tensor *y = NULL;
    TRY(convolve(call, &y));
    y = has_input(call, 3) ? tn_add(y, input(call, 3)) : y;
    switch (find_attribute(call, "activation") ? activation : -1) {
    case RELU:
        return give(call, 0, tn_relu(y));
    case TANH:
        return give(call, 0, tn_tanh(y));
    case SIGMOID:
        return give(call, 0, tn_sigmoid(y));
    case LEAKY_RELU:
        return give(call, 0, tn_leaky_relu(y, first));
    case CLIP:
        return give(call, 0, tn_clip(y, TN_FLOAT(first), TN_FLOAT(second)));
    case HARD_SIGMOID:
        y = tn_add_scalar(tn_mul_scalar(y, TN_FLOAT(first)), TN_FLOAT(second));
        return give(call, 0, tn_clip(y, TN_INT(0), TN_INT(1)));
    default:
        return give(call, 0, y);
    }
}

/* Chooses the padding that gives a result of this size, or lengthens one that is too short. */
static tn_status fit_result(window *w, int32_t axis, int64_t wanted, auto_pad rule, tn_list *extra)
{
    __int128 whole = (__int128)(w->size.values[axis] - 1) * w->stride.values[axis] +
                     window_span(w, axis) + extra->values[axis];
    __int128 spare = whole - wanted;
    if (wanted < 1 || spare > INT32_MAX || spare < -INT32_MAX) {
        return misfit("no padding gives %" PRId64 " elements along spatial axis %d", wanted, axis);
    }
    share_padding(w, axis, (int64_t)spare, rule);
    extra->values[axis] -= spare < 0 ? (int64_t)spare : 0;
    return TN_OK;
}

static tn_status map_conv_transpose(node_call *call)
{
    window w;
    tn_list kernel = spatial_dims(input_shape(call, 1)), extra, wanted;
    TRY(read_window_as_given(call, input_shape(call, 0), &kernel, &w));
    TRY(read_per_axis(call, "output_padding", w.rank, 0, &extra));
    TRY(list_attribute(call, "output_shape", &wanted));
    if (wanted.count != 0 && wanted.count != w.rank && wanted.count != w.rank + 2) {
        return misfit("expected %d ints in output_shape, got %d", w.rank, wanted.count);
    }
    auto_pad rule = (auto_pad)choice_attribute(call, "auto_pad");
    for (int32_t i = 0; i < w.rank; i++) {
        int64_t scaled = 0;
        if (__builtin_mul_overflow(w.size.values[i], w.stride.values[i], &scaled)) {
            return misfit("expected a result of fewer than 2^63 elements");
        }
        if (wanted.count != 0) {
            TRY(fit_result(&w, i, wanted.values[wanted.count - w.rank + i], rule, &extra));
        } else if (rule == PAD_VALID) {
            share_padding(&w, i, 0, rule);
        } else if (rule != PAD_AS_GIVEN) {
            TRY(fit_result(&w, i, scaled, rule, &extra));
        }
        TRY(expect_result(call, TN_SHAPE(scaled)));
        TRY(expect_result(call, TN_SHAPE(window_span(&w, i) + extra.values[i])));
    }
    return give(call, 0,
                tn_conv_transpose(input(call, 0), input(call, 1), optional_input(call, 2), w.stride,
                                  window_padding(&w), extra, w.dilation,
                                  int_attribute(call, "group", 1)));
}

static tn_status map_causal_conv(node_call *call)
{
    tn_shape x = input_shape(call, 0), weight = input_shape(call, 1), past = input_shape(call, 3);
    int64_t dilation = int_attribute(call, "dilation", 1);
    if (x.rank != 3 || weight.rank != 3 || weight.dims[0] != x.dims[1] || weight.dims[1] != 1 ||
        weight.dims[2] < 1 || weight.dims[2] > INT32_MAX) {
        return misfit("expected an input [batch, channels, length] and a weight [channels, 1, k]");
    }
    dilation = weight.dims[2] == 1 && dilation > 1 ? 1 : dilation;
    if (dilation < 1 || dilation > INT32_MAX) {
        return misfit("expected a dilation from 1 to %d, got %" PRId64, INT32_MAX, dilation);
    }
    tn_shape state = TN_SHAPE(x.dims[0], x.dims[1], (weight.dims[2] - 1) * dilation);
    if (has_input(call, 3) && (past.rank != 3 || past.dims[2] != state.dims[2])) {
        return misfit("expected a past_state [batch, channels, %" PRId64 "]", state.dims[2]);
    }
    TRY(expect_result(call, state));
    const tn_tensor *parts[] = {
        has_input(call, 3) ? input(call, 3)
                           : filled(call, state, TN_INT(0), tn_tensor_dtype(input(call, 0))),
        input(call, 0)};
    tn_tensor *all = tn_concat(parts, 2, 2);
    TRY(give(call, 1, tn_slice(all, 2, x.dims[2], INT64_MAX, 1)));
    if (x.dims[1] == 0 || x.dims[2] == 0) {
        return give(call, 0, parts[1]);
    }
    tn_tensor *y = tn_conv(all, input(call, 1), optional_input(call, 2), TN_LIST(1), TN_LIST(0),
                           TN_LIST(dilation), x.dims[1]);
    return give(call, 0, choice_attribute(call, "activation") == 0 ? y : tn_silu(y));
}

const op_mapping convolution_mappings[] = {
    {"Conv", map_conv, INPUTS(2, 3), ATTRIBUTES(CONVOLUTION_ATTRIBUTES), .traits = MAPS_FRESH,
     .lack = window_lack},
    {"com.microsoft.FusedConv", map_fused_conv, INPUTS(2, 4),
     ATTRIBUTES(
         CONVOLUTION_ATTRIBUTES, FLOATS("activation_params"),
         CHOICE("activation", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "Clip", "HardSigmoid")),
     .traits = MAPS_FRESH, .lack = window_lack},
    {"ConvTranspose", map_conv_transpose, INPUTS(2, 3),
     ATTRIBUTES(CONVOLUTION_ATTRIBUTES, INTS("output_padding"), INTS("output_shape")),
     .traits = MAPS_FRESH, .lack = window_lack},
    {"CausalConvWithState", map_causal_conv, INPUTS(2, 4), OUTPUTS(2),
     ATTRIBUTES(INT("dilation"), CHOICE("activation", "none", "silu", "swish"))},
    {0},
};
