/* Ops that ONNX called experimental and dropped with opset 10. Older models, such as those that
 * were converted from Core ML and Caffe, still have them. */
#include "ops/checks.h"

static tn_scalar number(const node_call *call, const char *name, double otherwise)
{
    return TN_FLOAT(float_attribute(call, name, otherwise));
}

/* For a formula that was computed on the widened input. */
static tn_status give_narrowed(node_call *call, const tn_tensor *result)
{
    return give(call, 0, as_dtype(result, onnx_type_dtype(input_type(call, 0))));
}

static tn_status map_affine(node_call *call)
{
    tn_tensor *scaled = tn_mul_scalar(widened(input(call, 0)), number(call, "alpha", 1));
    return give_narrowed(call, tn_add_scalar(scaled, number(call, "beta", 0)));
}

static tn_status map_scale(node_call *call)
{
    return give(call, 0, tn_mul_scalar(input(call, 0), number(call, "scale", 1)));
}

enum { TANH, SOFTPLUS };

/* alpha f(beta x) */
static tn_status map_scaled_activation(node_call *call)
{
    tn_tensor *x = tn_mul_scalar(widened(input(call, 0)), number(call, "beta", 1));
    tn_tensor *y = call_variant(call) == TANH ? tn_tanh(x) : tn_softplus(x);
    return give_narrowed(call, tn_mul_scalar(y, number(call, "alpha", 1)));
}

static tn_status map_image_scaler(node_call *call)
{
    TRY(expect_rank(call, 0, "input", 4));
    tn_tensor *y = tn_mul_scalar(widened(input(call, 0)), number(call, "scale", 1));
    TRY(y ? TN_OK : failed());
    const proto_attribute *bias = find_attribute(call, "bias");
    if (bias && bias->count > 0) {
        int64_t channels = tn_tensor_dim(y, 1);
        if (bias->count != channels) {
            return misfit("bias has %d values, but must have %" PRId64, bias->count, channels);
        }
        tn_tensor *vector =
            tn_from_bytes(bias->floats, (size_t)channels * sizeof(float), TN_SHAPE(channels),
                          TN_OPTIONS(.device = call_device(call), .dtype = TN_F32));
        y = tn_add(y, along_axis(as_dtype(vector, tn_tensor_dtype(y)), 4, 1));
    }
    return give_narrowed(call, y);
}

/* `border` is left, top, right and bottom. `scale` is a height and a width, and replaces the last
 * two borders. */
static tn_status map_crop(node_call *call)
{
    tn_list border, size;
    TRY(expect_rank(call, 0, "input", 4));
    TRY(list_attribute(call, "border", &border));
    TRY(list_attribute(call, "scale", &size));
    if (border.count != 4 || (size.count != 0 && size.count != 2)) {
        return misfit("expected 4 values in border and 2 or none in scale, got %d and %d",
                      border.count, size.count);
    }
    const tn_tensor *x = input(call, 0);
    for (int i = 0; i < 2; i++) {
        int64_t whole = input_shape(call, 0).dims[2 + i];
        int64_t before = border.values[1 - i], after = border.values[3 - i];
        int64_t taken = size.count ? size.values[i] : after;
        if (before < 0 || taken < 0 || taken > whole - before) {
            return misfit("border and scale must lie inside the image, whose %s is %" PRId64,
                          i ? "width" : "height", whole);
        }
        x = tn_slice(x, 2 + i, before, size.count ? before + taken : whole - after, 1);
    }
    return give(call, 0, x);
}

#define UNARY INPUTS(1, 1), .traits = MAPS_FRESH
#define FACTORS ATTRIBUTES(REQUIRED(FLOAT, "alpha"), REQUIRED(FLOAT, "beta"))

const op_mapping experimental_mappings[] = {
    {"Affine", map_affine, UNARY, ATTRIBUTES(FLOAT("alpha"), FLOAT("beta"))},
    {"Scale", map_scale, UNARY, ATTRIBUTES(FLOAT("scale"))},
    {"ScaledTanh", map_scaled_activation, UNARY, FACTORS, .variant = TANH},
    {"ParametricSoftplus", map_scaled_activation, UNARY, FACTORS, .variant = SOFTPLUS},
    {"ImageScaler", map_image_scaler, UNARY, ATTRIBUTES(FLOAT("scale"), FLOATS("bias"))},
    {"Crop", map_crop, INPUTS(1, 1), ATTRIBUTES(REQUIRED(INTS, "border"), INTS("scale"))},
    {0},
};
