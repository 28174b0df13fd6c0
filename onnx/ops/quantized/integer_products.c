/* Products of quantized matrices. */
#include "ops/quantized.h"

static tn_status map_matmul_integer(node_call *call)
{
    return give(call, 0,
                tn_matmul_int8(input(call, 0), input(call, 1), optional_input(call, 2),
                               optional_input(call, 3)));
}

static tn_status map_scaled_sums(node_call *call)
{
    return give(call, 0, sums_times(input(call, 0), input(call, 1)));
}

const op_mapping scaled_sums_mapping = {"", map_scaled_sums, .traits = MAPS_FRESH};

/* A vector of several is for the rows of the first matrix, or for the columns of the second. */
static tn_tensor *scale_of(node_call *call, int32_t index, bool is_for_rows)
{
    tn_tensor *scale = as_dtype(input(call, index), TN_F32);
    if (tn_tensor_count(scale) == 1) {
        return tn_reshape(scale, TN_SHAPE_SCALAR);
    }
    return is_for_rows && rank_of(scale) == 1 ? tn_unsqueeze(scale, TN_AXES(1)) : scale;
}

static tn_status map_qlinear_matmul(node_call *call)
{
    if (tn_dtype_kind(onnx_type_dtype(input_type(call, 0))) != TN_KIND_INT ||
        tn_dtype_kind(onnx_type_dtype(input_type(call, 3))) != TN_KIND_INT ||
        tn_dtype_kind(onnx_type_dtype(input_type(call, 7))) != TN_KIND_INT) {
        return unsupported("codes that are floats");
    }
    tn_tensor *sums =
        tn_matmul_int8(input(call, 0), input(call, 3), input(call, 2), input(call, 5));
    tn_tensor *factor =
        tn_div(tn_mul(scale_of(call, 1, true), scale_of(call, 4, false)), scale_of(call, 6, true));
    tn_tensor *scaled = sums_times(sums, factor);
    return give(call, 0, round_to_codes(scaled, scale_of(call, 7, true), input_type(call, 7)));
}

const op_mapping integer_products_mappings[] = {
    {"MatMulInteger", map_matmul_integer, INPUTS(2, 4), .traits = MAPS_FRESH},
    {"QLinearMatMul", map_qlinear_matmul, INPUTS(8, 8), .traits = MAPS_FRESH},
    {0},
};
