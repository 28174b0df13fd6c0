/* Ops on the features of classical models, which lie along the last axis. */
#include "ops/checks.h"

#include <math.h>

static tn_status map_array_feature_extractor(node_call *call)
{
    const tn_tensor *x = input(call, 0), *indices = input(call, 1);
    x = rank_of(x) == 1 ? tn_unsqueeze(x, TN_AXES(0)) : x;
    return give(call, 0, tn_take(x, tn_reshape(indices, TN_SHAPE(tn_tensor_count(indices))), -1));
}

static tn_status map_binarizer(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    const tn_tensor *real = tn_tensor_kind(x) == TN_KIND_FLOAT ? x : as_dtype(x, TN_F32);
    tn_tensor *above = tn_gt_scalar(real, TN_FLOAT(float_attribute(call, "threshold", 0)));
    return give(call, 0, as_dtype(above, tn_tensor_dtype(x)));
}

/* An attribute of floats or ints, as a vector. It must have `count` values, or with `or_one` one.
 */
static tn_tensor *attribute_vector(node_call *call, const char *name, int64_t count, bool or_one)
{
    const proto_attribute *given = find_attribute(call, name);
    if (!given || (given->count != count && !(or_one && given->count == 1))) {
        (void)misfit("%s has %d values, but must have %" PRId64, name, given ? given->count : 0,
                     count);
        return NULL;
    }
    tn_shape shape = TN_SHAPE(given->count);
    if (given->type == ATTRIBUTE_INTS) {
        return tensor_of_ints(call, given->ints, shape);
    }
    return tn_from_bytes(given->floats, (size_t)given->count * sizeof(float), shape,
                         TN_OPTIONS(.device = call_device(call), .dtype = TN_F32));
}

static tn_status count_features(const node_call *call, int64_t *count)
{
    tn_shape shape = input_shape(call, 0);
    if (shape.rank < 1 || shape.rank > 2) {
        return misfit("X has rank %d, but must have rank 1 or 2", shape.rank);
    }
    *count = shape.dims[shape.rank - 1];
    return TN_OK;
}

static tn_status map_scaler(node_call *call)
{
    int64_t count = 0;
    TRY(count_features(call, &count));
    tn_dtype dtype = input_type(call, 0) == ONNX_F64 ? TN_F64 : TN_F32;
    tn_tensor *offset = as_dtype(attribute_vector(call, "offset", count, true), dtype);
    tn_tensor *scale =
        offset ? as_dtype(attribute_vector(call, "scale", count, true), dtype) : NULL;
    TRY(scale ? TN_OK : failed());
    tn_tensor *y = tn_mul(tn_sub(as_dtype(input(call, 0), dtype), offset), scale);
    return give(call, 0, as_dtype(y, TN_F32));
}

static tn_status map_imputer(node_call *call)
{
    int64_t count = 0;
    TRY(count_features(call, &count));
    const tn_tensor *x = input(call, 0);
    bool is_float = tn_tensor_kind(x) == TN_KIND_FLOAT;
    tn_tensor *stand_ins = attribute_vector(
        call, is_float ? "imputed_value_floats" : "imputed_value_int64s", count, true);
    TRY(stand_ins ? TN_OK : failed());
    tn_scalar gap = is_float ? TN_FLOAT(float_attribute(call, "replaced_value_float", 0))
                             : TN_INT(int_attribute(call, "replaced_value_int64", 0));
    tn_tensor *is_gap = isnan(gap.real) ? tn_isnan(x) : tn_eq_scalar(x, gap);
    return give(call, 0, tn_where(is_gap, as_dtype(stand_ins, tn_tensor_dtype(x)), x));
}

enum { BY_MAX, BY_L1, BY_L2 };

/* A row whose divisor is 0 stays as it is. */
static tn_status map_normalizer(node_call *call)
{
    int64_t count = 0;
    TRY(count_features(call, &count));
    tn_tensor *x = as_dtype(input(call, 0), TN_F32);
    if (count == 0) {
        return give(call, 0, x);
    }
    int32_t norm = choice_attribute(call, "norm");
    tn_tensor *divisor = norm == BY_MAX  ? tn_max(x, TN_AXES(-1), true)
                         : norm == BY_L1 ? tn_sum(tn_abs(x), TN_AXES(-1), true)
                                         : tn_sqrt(tn_sum(tn_square(x), TN_AXES(-1), true));
    return give(call, 0, tn_where(tn_eq_scalar(divisor, TN_FLOAT(0)), x, tn_div(x, divisor)));
}

static tn_status map_linear_regressor(node_call *call)
{
    int64_t count = 0, targets = int_attribute(call, "targets", 1);
    TRY(count_features(call, &count));
    if (targets < 1 || count < 1) {
        return misfit("it needs a target and a feature");
    }
    tn_shape shape = TN_SHAPE(targets, count);
    tn_tensor *weight = attribute_vector(call, "coefficients", dims_product(shape, 0, 2), false);
    const tn_tensor *bias = weight && find_attribute(call, "intercepts")
                                ? attribute_vector(call, "intercepts", targets, false)
                                : TN_NO_TENSOR;
    TRY(weight && bias ? TN_OK : failed());
    tn_tensor *rows = tn_reshape(as_dtype(input(call, 0), TN_F32), TN_SHAPE(-1, count));
    return give(call, 0, tn_linear(rows, tn_reshape(weight, shape), bias));
}

const op_mapping features_mappings[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", map_array_feature_extractor, INPUTS(2, 2)},
    {"ai.onnx.ml.Binarizer", map_binarizer, INPUTS(1, 1), ATTRIBUTES(FLOAT("threshold"))},
    {"ai.onnx.ml.Scaler", map_scaler, INPUTS(1, 1), ATTRIBUTES(FLOATS("offset"), FLOATS("scale"))},
    {"ai.onnx.ml.Imputer", map_imputer, INPUTS(1, 1),
     ATTRIBUTES(FLOATS("imputed_value_floats"), INTS("imputed_value_int64s"),
                FLOAT("replaced_value_float"), INT("replaced_value_int64"))},
    {"ai.onnx.ml.Normalizer", map_normalizer, INPUTS(1, 1),
     ATTRIBUTES(CHOICE("norm", "MAX", "L1", "L2"))},
    {"ai.onnx.ml.LinearRegressor", map_linear_regressor, INPUTS(1, 1),
     ATTRIBUTES(FLOATS("coefficients"), FLOATS("intercepts"), INT("targets"),
                CHOICE("post_transform", "NONE"))},
    {0},
};
