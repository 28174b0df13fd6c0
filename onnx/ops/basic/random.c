/* Ops that draw random numbers. */
#include "ops/mapping.h"

enum { UNIFORM, NORMAL };

static tn_dtype result_dtype(const node_call *call, onnx_type otherwise)
{
    return onnx_type_dtype(int_attribute(call, "dtype", otherwise));
}

static tn_status map_draw(node_call *call)
{
    tn_list dims;
    TRY(list_attribute(call, "shape", &dims));
    bool is_like = has_input(call, 0), is_normal = call_variant(call) == NORMAL;
    tn_shape shape = is_like ? input_shape(call, 0) : tn_shape_make(dims.count, dims.values);
    tn_dtype dtype = result_dtype(call, is_like ? input_type(call, 0) : ONNX_F32);
    double start = float_attribute(call, is_normal ? "mean" : "low", 0);
    double scale =
        is_normal ? float_attribute(call, "scale", 1) : float_attribute(call, "high", 1) - start;
    tn_tensor *x = (is_normal ? tn_normal_from : tn_uniform_from)(shape, random_seed(call), dtype);
    x = scale == 1 ? x : tn_mul_scalar(x, TN_FLOAT(scale));
    return give(call, 0, start == 0 ? x : tn_add_scalar(x, TN_FLOAT(start)));
}

static tn_status map_bernoulli(node_call *call)
{
    tn_tensor *chance = widened(input(call, 0));
    tn_tensor *draw =
        tn_uniform_from(input_shape(call, 0), random_seed(call), tn_tensor_dtype(chance));
    return give(call, 0, tn_cast(tn_lt(draw, chance), result_dtype(call, input_type(call, 0))));
}

/* A sample is the number of classes whose running sum of probabilities lies below a draw. */
static tn_status map_multinomial(node_call *call)
{
    tn_shape shape = input_shape(call, 0);
    if (shape.rank != 2 || shape.dims[1] == 0) {
        return misfit("expected logits of [batch, classes]");
    }
    tn_tensor *sums = tn_cumsum(tn_softmax(widened(input(call, 0)), 1), 1);
    sums = tn_unsqueeze(tn_div(sums, tn_slice(sums, 1, -1, INT64_MAX, 1)), TN_AXES(1));
    tn_shape draws = TN_SHAPE(shape.dims[0], int_attribute(call, "sample_size", 1), 1);
    tn_tensor *draw = tn_uniform_from(draws, random_seed(call), tn_tensor_dtype(sums));
    tn_tensor *classes = tn_sum(tn_le(sums, draw), TN_AXES(2), false);
    return give(call, 0, as_dtype(classes, result_dtype(call, ONNX_I32)));
}

static tn_status map_dropout(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    tn_shape shape = input_shape(call, 0);
    tn_scalar ratio = TN_FLOAT(0.5), training = TN_FALSE;
    TRY(read_scalar(call, 2, &training));
    TRY(training.integer ? read_scalar(call, 1, &ratio) : TN_OK);
    if (!training.integer || ratio.real == 0) {
        tn_dtype dtype = call_opset(call) < 10 ? tn_tensor_dtype(x) : TN_BOOL;
        TRY(give(call, 0, x));
        return has_output(call, 1) ? give(call, 1, filled(call, shape, TN_INT(1), dtype)) : TN_OK;
    }
    if (find_attribute(call, "seed")) {
        return unsupported("training with a seed, which asks for the mask of NumPy's generator");
    }
    tn_tensor *seed = random_seed(call);
    TRY(give(call, 0, tn_dropout(x, seed, ratio.real)));
    return has_output(call, 1)
               ? give(call, 1, tn_ge_scalar(tn_uniform_from(shape, seed, TN_F32), ratio))
               : TN_OK;
}

#define DRAWS .traits = (MAPS_RANDOM | MAPS_FRESH)
#define SEEDED TYPE("dtype"), FLOAT("seed")

const op_mapping random_mappings[] = {
    {"RandomUniform", map_draw, INPUTS(0, 0), DRAWS, .variant = UNIFORM,
     ATTRIBUTES(SEEDED, FLOAT("low"), FLOAT("high"), REQUIRED(INTS, "shape"))},
    {"RandomUniformLike", map_draw, INPUTS(1, 1), DRAWS, .variant = UNIFORM,
     ATTRIBUTES(SEEDED, FLOAT("low"), FLOAT("high"))},
    {"RandomNormal", map_draw, INPUTS(0, 0), DRAWS, .variant = NORMAL,
     ATTRIBUTES(SEEDED, FLOAT("mean"), FLOAT("scale"), REQUIRED(INTS, "shape"))},
    {"RandomNormalLike", map_draw, INPUTS(1, 1), DRAWS, .variant = NORMAL,
     ATTRIBUTES(SEEDED, FLOAT("mean"), FLOAT("scale"))},
    {"Bernoulli", map_bernoulli, INPUTS(1, 1), DRAWS, ATTRIBUTES(SEEDED)},
    {"Multinomial", map_multinomial, INPUTS(1, 1), DRAWS, ATTRIBUTES(SEEDED, INT("sample_size"))},
    {"Dropout", map_dropout, INPUTS(1, 3), OUTPUTS(2), ATTRIBUTES(FLOAT("ratio"), INT("seed")),
     .traits = MAPS_RANDOM},
    {0},
};
