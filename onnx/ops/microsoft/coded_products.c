/* Products of 8-bit matrices, whose sums are scaled to floats. */
#include "ops/checks.h"
#include "ops/microsoft/codes.h"
#include "ops/quantized.h"

static tn_status give_with_bias(node_call *call, const tn_tensor *y, int32_t bias, tn_dtype dtype)
{
    TRY(y ? TN_OK : failed());
    if (has_input(call, bias)) {
        TRY(expect_shape(call, bias, "bias", TN_SHAPE(tn_tensor_dim(y, -1))));
        y = tn_add(y, widened(input(call, bias)));
    }
    return give(call, 0, as_dtype(y, dtype));
}

static tn_status map_integer_to_float(node_call *call)
{
    enum { A, B, A_SCALE, B_SCALE, A_ZERO, B_ZERO, BIAS };
    tn_tensor *sums = tn_matmul_int8(input(call, A), input(call, B), squeezed_input(call, A_ZERO),
                                     squeezed_input(call, B_ZERO));
    return give_with_bias(call, scaled_sums(call, sums, squeezed_input(call, A_SCALE), B_SCALE),
                          BIAS, onnx_type_dtype(input_type(call, A_SCALE)));
}

static tn_status map_dynamic_product(node_call *call)
{
    enum { A, B, B_SCALE, B_ZERO, BIAS };
    TRY(expect_kind(call, A, "A", TN_KIND_FLOAT));
    dynamic_codes a = quantize_dynamically(call, widened(input(call, A)));
    tn_tensor *sums = tn_matmul_int8(a.codes, input(call, B), a.zero, squeezed_input(call, B_ZERO));
    return give_with_bias(call, scaled_sums(call, sums, a.scale, B_SCALE), BIAS,
                          onnx_type_dtype(input_type(call, A)));
}

static const tn_tensor *matrix(node_call *call, int32_t index, const char *transposed)
{
    const tn_tensor *x = input(call, index);
    return int_attribute(call, transposed, 0) ? tn_transpose(x, 0, 1) : x;
}

/* Without a scale for the result, that is f32. */
static tn_status map_gemm(node_call *call)
{
    enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, C, Y_SCALE, Y_ZERO };
    TRY(expect_rank(call, A, "A", 2));
    TRY(expect_rank(call, B, "B", 2));
    if (rank_of(squeezed_input(call, A_SCALE)) != 0) {
        return misfit("a_scale must have one element");
    }
    tn_tensor *sums = tn_matmul_int8(matrix(call, A, "transA"), matrix(call, B, "transB"),
                                     squeezed_input(call, A_ZERO), squeezed_input(call, B_ZERO));
    if (sums && has_input(call, C)) {
        sums = tn_add(sums, tn_broadcast_to(input(call, C), tn_tensor_shape(sums)));
    }
    tn_scalar alpha = TN_FLOAT(float_attribute(call, "alpha", 1));
    tn_tensor *y =
        scaled_sums(call, sums, tn_mul_scalar(squeezed_input(call, A_SCALE), alpha), B_SCALE);
    onnx_type type = input_type(call, has_input(call, Y_ZERO) ? Y_ZERO : A);
    return give(call, 0, has_input(call, Y_SCALE) ? encoded(call, y, Y_SCALE, Y_ZERO, type) : y);
}

const op_mapping coded_products_mappings[] = {
    {"com.microsoft.MatMulIntegerToFloat", map_integer_to_float, INPUTS(4, 7),
     .traits = MAPS_FRESH},
    {"com.microsoft.DynamicQuantizeMatMul", map_dynamic_product, INPUTS(3, 5),
     .traits = MAPS_FRESH},
    {"com.microsoft.QGemm", map_gemm, INPUTS(6, 9),
     ATTRIBUTES(FLOAT("alpha"), INT("transA"), INT("transB")), .traits = MAPS_FRESH},
    {0},
};
