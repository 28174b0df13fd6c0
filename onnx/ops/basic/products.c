/* MatMul and Gemm. */
#include "ops/basic/products.h"

static tn_status map_matmul(node_call *call)
{
    return give(call, 0, tn_matmul(input(call, 0), input(call, 1)));
}

static const tn_tensor *scaled(const tn_tensor *x, double factor)
{
    return factor == 1 ? x : tn_mul_scalar(x, TN_FLOAT(factor));
}

const tn_tensor *gemm_result(node_call *call)
{
    if (input_shape(call, 0).rank < 1 || input_shape(call, 1).rank != 2) {
        (void)misfit("expected vectors and a matrix, got ranks %d and %d",
                     input_shape(call, 0).rank, input_shape(call, 1).rank);
        return NULL;
    }
    const tn_tensor *a = input(call, 0), *b = input(call, 1);
    a = int_attribute(call, "transA", 0) && rank_of(a) > 1 ? tn_transpose(a, -2, -1) : a;
    b = int_attribute(call, "transB", 0) ? tn_transpose(b, 0, 1) : b;
    double alpha = float_attribute(call, "alpha", 1), beta = float_attribute(call, "beta", 1);
    if (!has_input(call, 2) || beta == 0) {
        return scaled(tn_matmul(a, b), alpha);
    }
    const tn_tensor *bias = scaled(input(call, 2), beta);
    if (alpha == 1 && rank_of(bias) == 1 && tn_tensor_count(bias) == tn_tensor_dim(b, 1) &&
        tn_tensor_kind(a) == TN_KIND_FLOAT) {
        return tn_linear(a, tn_transpose(b, 0, 1), bias);
    }
    const tn_tensor *product = scaled(tn_matmul(a, b), alpha);
    return product ? tn_add(product, tn_broadcast_to(bias, tn_tensor_shape(product))) : NULL;
}

static tn_status map_gemm(node_call *call)
{
    return give(call, 0, gemm_result(call));
}

const op_mapping products_mappings[] = {
    {"MatMul", map_matmul, INPUTS(2, 2), .traits = MAPS_FRESH},
    {"Gemm", map_gemm, INPUTS(2, 3),
     ATTRIBUTES(FLOAT("alpha"), FLOAT("beta"), INT("transA"), INT("transB")), .traits = MAPS_FRESH},
    {0},
};
