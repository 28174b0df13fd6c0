/* The norms of an input [batch, channels, ...], and MeanVarianceNormalization. */
#include "ops/sampling/operands.h"

static double epsilon_of(const node_call *call)
{
    return float_attribute(call, "epsilon", 1e-5F);
}

static tn_tensor *vector_input(node_call *call, int32_t index, tn_dtype dtype)
{
    tn_shape shape = input_shape(call, index);
    return as_dtype(tn_reshape(input(call, index), TN_SHAPE(dims_product(shape, 0, shape.rank))),
                    dtype);
}

/* The running statistic that is input `index`, moved towards that of this batch. */
static tn_status give_running(node_call *call, int32_t index, const tn_tensor *current)
{
    double momentum = float_attribute(call, "momentum", 0.9F);
    const tn_tensor *old = input(call, index);
    tn_tensor *kept = tn_mul_scalar(as_dtype(old, tn_tensor_dtype(current)), TN_FLOAT(momentum));
    tn_tensor *added =
        tn_reshape(tn_mul_scalar(current, TN_FLOAT(1 - momentum)), input_shape(call, index));
    return give(call, index - 2, as_dtype(tn_add(kept, added), tn_tensor_dtype(old)));
}

static tn_status map_batch_norm(node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    bool trains = call_opset(call) < 14 ? output_count(call) > 1
                                        : int_attribute(call, "training_mode", 0) != 0;
    if (shape.rank < 1) {
        return misfit("expected X as [batch, channels, ...], got a scalar");
    }
    if (!trains && (has_output(call, 1) || has_output(call, 2))) {
        return misfit("expected one output, unless training_mode is set");
    }
    tn_dtype dtype = common_float_dtype(call);
    dtype = trains && dtype != TN_F64 ? TN_F32 : dtype;
    const tn_tensor *x = as_dtype(input(call, 0), dtype), *mean = NULL, *variance = NULL;
    if (shape.rank == 1 || !int_attribute(call, "spatial", 1)) {
        x = tn_reshape(x, TN_SHAPE(shape.dims[0], dims_product(shape, 1, shape.rank)));
    }
    if (trains) {
        tn_list others = TN_AXES(0);
        for (int32_t axis = 2; axis < rank_of(x); axis++) {
            others.values[others.count++] = axis;
        }
        mean = tn_mean(x, others, false);
        variance = tn_var(x, others, false, 0);
        TRY(give_running(call, 3, mean));
        TRY(give_running(call, 4, variance));
        TRY(give(call, 3, as_first_dtype(call, mean)));
        TRY(give(call, 4, as_first_dtype(call, variance)));
    } else {
        mean = vector_input(call, 3, dtype);
        variance = vector_input(call, 4, dtype);
    }
    tn_tensor *y = tn_batch_norm(x, mean, variance, vector_input(call, 1, dtype),
                                 vector_input(call, 2, dtype), epsilon_of(call));
    return give(call, 0, as_first_dtype(call, tn_reshape(y, shape)));
}

static tn_status map_instance_norm(node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    int64_t groups = shape.rank > 1 && shape.dims[1] > 0 ? shape.dims[1] : 1;
    return give(
        call, 0,
        tn_group_norm(input(call, 0), input(call, 1), input(call, 2), groups, epsilon_of(call)));
}

/* Before opset 21 the scale and the bias have one element for each group. */
static tn_tensor *per_channel(node_call *call, int32_t index, tn_dtype dtype, int64_t groups)
{
    int64_t channels = input_shape(call, 0).dims[1];
    tn_tensor *vector = vector_input(call, index, dtype);
    if (call_opset(call) >= 21 || !vector || tn_tensor_count(vector) != groups) {
        return vector;
    }
    tn_tensor *column = tn_unsqueeze(vector, TN_AXES(1));
    return tn_reshape(tn_broadcast_to(column, TN_SHAPE(groups, channels / groups)),
                      TN_SHAPE(channels));
}

static tn_status map_group_norm(node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    int64_t groups = int_attribute(call, "num_groups", 1);
    if (shape.rank < 2 || groups < 1 || shape.dims[1] % groups) {
        return misfit("expected X as [batch, channels, ...], with channels that form %" PRId64
                      " groups",
                      groups);
    }
    tn_dtype dtype =
        int_attribute(call, "stash_type", ONNX_F32) == ONNX_F64 ? TN_F64 : common_float_dtype(call);
    tn_tensor *y =
        tn_group_norm(as_dtype(input(call, 0), dtype), per_channel(call, 1, dtype, groups),
                      per_channel(call, 2, dtype, groups), groups, epsilon_of(call));
    return give(call, 0, as_first_dtype(call, y));
}

/* Before opset 9 it had across_channels and normalize_variance in the place of axes. */
static tn_status map_mean_variance_norm(node_call *call)
{
    tn_list axes =
        int_attribute(call, "across_channels", 0) ? TN_AXES(0, 1, 2, 3) : TN_AXES(0, 2, 3);
    if (find_attribute(call, "axes")) {
        TRY(axes_attribute(call, input_shape(call, 0).rank, &axes));
    }
    tn_tensor *x = widened(input(call, 0));
    tn_tensor *centered = tn_sub(x, tn_mean(x, axes, true));
    if (!int_attribute(call, "normalize_variance", 1)) {
        return give(call, 0, as_first_dtype(call, centered));
    }
    tn_tensor *spread = tn_add_scalar(tn_sqrt(tn_var(x, axes, true, 0)),
                                      TN_FLOAT(float_attribute(call, "epsilon", 1e-9F)));
    return give(call, 0, as_first_dtype(call, tn_div(centered, spread)));
}

const op_mapping channel_norms_mappings[] = {
    {"BatchNormalization", map_batch_norm, INPUTS(5, 5), OUTPUTS(5),
     ATTRIBUTES(FLOAT("epsilon"), FLOAT("momentum"), INT("spatial"), INT("training_mode")),
     .traits = MAPS_FRESH},
    {"InstanceNormalization", map_instance_norm, INPUTS(3, 3), ATTRIBUTES(FLOAT("epsilon")),
     .traits = MAPS_FRESH},
    {"GroupNormalization", map_group_norm, INPUTS(3, 3),
     ATTRIBUTES(FLOAT("epsilon"), REQUIRED(INT, "num_groups"), TYPE("stash_type")),
     .traits = MAPS_FRESH},
    {"MeanVarianceNormalization", map_mean_variance_norm, INPUTS(1, 1),
     ATTRIBUTES(INTS("axes"), FLOAT("epsilon"), INT("across_channels"), INT("normalize_variance")),
     .traits = MAPS_FRESH},
    {0},
};
