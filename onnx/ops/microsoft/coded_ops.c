/* The QLinear ops of ONNX Runtime. Each is a float op between 8-bit operands and an 8-bit result.
 */
#include "ops/microsoft/codes.h"
#include "ops/windows/window.h"

/* The operand at `index`, which its scale and its zero point follow. */
static tn_tensor *operand(node_call *call, int32_t index)
{
    return decoded(call, input(call, index), index + 1, index + 2);
}

/* For an op with one operand, whose type the result has. */
static tn_status give_codes(node_call *call, const tn_tensor *y)
{
    return give(call, 0, encoded(call, y, 3, 4, input_type(call, 0)));
}

enum { ADD, MULTIPLY };

static tn_status map_binary(node_call *call)
{
    tn_tensor *a = operand(call, 0), *b = a ? operand(call, 3) : NULL;
    TRY(b ? TN_OK : failed());
    tn_tensor *y = call_variant(call) == ADD ? tn_add(a, b) : tn_mul(a, b);
    return give(call, 0, encoded(call, y, 6, 7, input_type(call, 0)));
}

static tn_status map_sigmoid(node_call *call)
{
    return give_codes(call, tn_sigmoid(operand(call, 0)));
}

static tn_status map_leaky_relu(node_call *call)
{
    return give_codes(call, tn_leaky_relu(operand(call, 0), float_attribute(call, "alpha", 0.01)));
}

/* Before opset 13, Softmax goes over all the axes from `axis` on. */
static tn_status map_softmax(node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    int axis = 0;
    TRY(axis_attribute(call, "axis", -1, shape.rank, &axis));
    if (int_attribute(call, "opset", 0) >= 13) {
        return give_codes(call, tn_softmax(operand(call, 0), axis));
    }
    tn_shape rows = TN_SHAPE(dims_product(shape, 0, axis), dims_product(shape, axis, shape.rank));
    return give_codes(call, tn_reshape(tn_softmax(tn_reshape(operand(call, 0), rows), 1), shape));
}

static tn_status map_where(node_call *call)
{
    tn_tensor *y = tn_where(input(call, 0), operand(call, 1), operand(call, 4));
    return give(call, 0, encoded(call, y, 7, 8, input_type(call, 1)));
}

static tn_status map_concat(node_call *call)
{
    int32_t count = input_count(call) / 3;
    int axis = 0;
    TRY(axis_attribute(call, "axis", 0, input_shape(call, 2).rank, &axis));
    const tn_tensor **parts = call_memory(call, (size_t)count, sizeof(const tn_tensor *));
    TRY(parts ? TN_OK : failed());
    for (int32_t i = 0; i < count; i++) {
        parts[i] = operand(call, 2 + 3 * i);
        TRY(parts[i] ? TN_OK : failed());
    }
    return give(call, 0, encoded(call, tn_concat(parts, count, axis), 0, 1, input_type(call, 2)));
}

/* Moves the channels from the last axis to the second, or back. */
static tn_tensor *with_channels_moved(const node_call *call, tn_tensor *x, bool back)
{
    int32_t rank = int_attribute(call, "channels_last", 0) ? rank_of(x) : 0;
    for (int step = 1; step < rank - 1; step++) {
        int axis = back ? step : rank - 1 - step;
        x = tn_transpose(x, axis, axis + 1);
    }
    return x;
}

static tn_status map_global_average_pool(node_call *call)
{
    int32_t rank = input_shape(call, 0).rank;
    if (rank < 3) {
        return misfit("expected an image of rank 3 or more, got rank %d", rank);
    }
    tn_list axes = {.count = rank - 2};
    for (int32_t i = 0; i < axes.count; i++) {
        axes.values[i] = i + (int_attribute(call, "channels_last", 0) ? 1 : 2);
    }
    return give_codes(call, tn_mean(operand(call, 0), axes, true));
}

/* Unlike that of AveragePool, its count_include_pad also counts the taps that ceil_mode adds. */
static tn_status map_average_pool(node_call *call)
{
    tn_tensor *x = with_channels_moved(call, operand(call, 0), false);
    window w;
    TRY(x ? read_window(call, tn_tensor_shape(x), NULL, &w) : failed());
    bool counts_padding = int_attribute(call, "count_include_pad", 0) != 0;
    TRY(counts_padding ? ceil_mode_as_padding(&w) : TN_OK);
    tn_tensor *y = tn_avg_pool(x, w.kernel, w.stride, window_padding(&w), w.dilation, w.ceil_mode,
                               counts_padding);
    return give_codes(call, with_channels_moved(call, y, true));
}

const op_mapping coded_ops_mappings[] = {
    {"com.microsoft.QLinearAdd", map_binary, INPUTS(2, 8), .variant = ADD},
    {"com.microsoft.QLinearMul", map_binary, INPUTS(2, 8), .variant = MULTIPLY},
    {"com.microsoft.QLinearSigmoid", map_sigmoid, INPUTS(2, 5)},
    {"com.microsoft.QLinearLeakyRelu", map_leaky_relu, INPUTS(2, 5), ATTRIBUTES(FLOAT("alpha"))},
    {"com.microsoft.QLinearSoftmax", map_softmax, INPUTS(2, 5),
     ATTRIBUTES(INT("axis"), REQUIRED(INT, "opset"))},
    {"com.microsoft.QLinearWhere", map_where, INPUTS(9, 9)},
    {"com.microsoft.QLinearConcat", map_concat, INPUTS(5, ANY_COUNT),
     ATTRIBUTES(REQUIRED(INT, "axis"))},
    {"com.microsoft.QLinearGlobalAveragePool", map_global_average_pool, INPUTS(5, 5),
     ATTRIBUTES(INT("channels_last"))},
    {"com.microsoft.QLinearAveragePool", map_average_pool, INPUTS(2, 5),
     ATTRIBUTES(REQUIRED(INTS, "kernel_shape"), INTS("strides"), INTS("pads"), AUTO_PAD,
                INT("ceil_mode"), INT("count_include_pad"), INT("channels_last")),
     .lack = window_lack},
    {0},
};
