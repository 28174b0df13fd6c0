/* Softmax, and the norms over the last axes. */
#include "ops/basic/norms.h"

enum { PLAIN, LOGARITHMIC };

/* The largest term, which is 1, stays out of the sum. */
tn_tensor *precise_log_softmax(const tn_tensor *given, int axis)
{
    if (tn_tensor_count(given) == 0) {
        return tn_log_softmax(given, axis);
    }
    tn_tensor *x = widened(given);
    tn_tensor *shifted = tn_sub(x, tn_max(x, TN_AXES(axis), true));
    tn_tensor *tops = tn_cast(tn_eq_scalar(shifted, TN_INT(0)), tn_tensor_dtype(x));
    tn_tensor *ties = tn_sub_scalar(tn_sum(tops, TN_AXES(axis), true), TN_INT(1));
    tn_tensor *rest = tn_add(tn_sum(tn_sub(tn_exp(shifted), tops), TN_AXES(axis), true), ties);
    return as_dtype(tn_sub(shifted, tn_log1p(rest)), tn_tensor_dtype(given));
}

/* Before opset 13, all the axes from `axis` on count as one. */
static tn_status map_softmax(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    tn_tensor *(*softmax)(const tn_tensor *, int) =
        call_variant(call) == LOGARITHMIC ? precise_log_softmax : tn_softmax;
    bool is_old = call_opset(call) < 13;
    int axis = 0;
    TRY(axis_attribute(call, "axis", is_old ? 1 : -1, rank_of(x), &axis));
    if (is_old && axis < rank_of(x) - 1) {
        return give(call, 0, tn_reshape(softmax(as_matrix(x, axis), 1), tn_tensor_shape(x)));
    }
    return give(call, 0, softmax(x, axis));
}

/* A weight or a bias as a vector over the normalized axes, or NULL if it does not cover just them.
 */
static const tn_tensor *as_vector(node_call *call, int32_t index, int axis)
{
    if (!has_input(call, index)) {
        return TN_NO_TENSOR;
    }
    tn_shape x = input_shape(call, 0), shape = input_shape(call, index);
    bool fits = shape.rank == x.rank - axis && input_type(call, index) == input_type(call, 0);
    for (int i = 0; fits && i < shape.rank; i++) {
        fits = shape.dims[i] == x.dims[axis + i];
    }
    if (!fits) {
        return NULL;
    }
    const tn_tensor *given = input(call, index);
    return shape.rank == 1 ? given : tn_reshape(given, TN_SHAPE(tn_tensor_count(given)));
}

static tn_status give_statistics(node_call *call, int axis, double epsilon, bool is_centered)
{
    tn_tensor *x = widened(input(call, 0));
    tn_list axes = {.count = rank_of(x) - axis};
    for (int i = 0; i < axes.count; i++) {
        axes.values[i] = axis + i;
    }
    tn_tensor *spread = is_centered ? tn_var(x, axes, true, 0) : tn_mean(tn_square(x), axes, true);
    tn_dtype dtype = onnx_type_dtype(int_attribute(call, "stash_type", ONNX_F32));
    TRY(is_centered ? give(call, 1, as_dtype(tn_mean(x, axes, true), dtype)) : TN_OK);
    return give(call, is_centered ? 2 : 1,
                as_dtype(tn_rsqrt(tn_add_scalar(spread, TN_FLOAT(epsilon))), dtype));
}

enum { CENTERED, ROOT_MEAN_SQUARE };

static tn_status map_norm(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    tn_shape shape = tn_tensor_shape(x);
    double epsilon = float_attribute(call, "epsilon", 1e-5F);
    bool is_centered = call_variant(call) == CENTERED;
    int axis = 0;
    TRY(axis_attribute(call, "axis", -1, shape.rank, &axis));
    const tn_tensor *weight = as_vector(call, 1, axis), *bias = as_vector(call, 2, axis);
    bool is_fused = weight && bias, is_last = axis == shape.rank - 1;
    if (!is_fused) {
        weight = bias = TN_NO_TENSOR;
    }
    x = is_last ? x : as_matrix(x, axis);
    x = is_centered ? tn_layer_norm(x, weight, bias, epsilon) : tn_rms_norm(x, weight, epsilon);
    x = is_last ? x : tn_reshape(x, shape);
    if (!is_fused) {
        x = tn_mul(as_dtype(x, onnx_type_dtype(input_type(call, 1))), input(call, 1));
        x = has_input(call, 2) ? tn_add(x, input(call, 2)) : x;
    }
    TRY(give(call, 0, x));
    bool has_statistics = has_output(call, 1) || has_output(call, 2);
    return has_statistics ? give_statistics(call, axis, epsilon, is_centered) : TN_OK;
}

#define SOFTMAX INPUTS(1, 1), ATTRIBUTES(INT("axis")), .traits = MAPS_FRESH
#define NORM ATTRIBUTES(INT("axis"), FLOAT("epsilon"), TYPE("stash_type")), .traits = MAPS_FRESH

const op_mapping norms_mappings[] = {
    {"Softmax", map_softmax, SOFTMAX, .variant = PLAIN},
    {"LogSoftmax", map_softmax, SOFTMAX, .variant = LOGARITHMIC},
    {"LayerNormalization", map_norm, INPUTS(2, 3), OUTPUTS(3), NORM, .variant = CENTERED},
    {"RMSNormalization", map_norm, INPUTS(2, 2), NORM, .variant = ROOT_MEAN_SQUARE},
    {"SimplifiedLayerNormalization", map_norm, INPUTS(2, 2), OUTPUTS(2), NORM,
     .variant = ROOT_MEAN_SQUARE},
    {0},
};
