/* Gemm, for the ops that extend it. */
#ifndef ONNX_OPS_BASIC_PRODUCTS_H
#define ONNX_OPS_BASIC_PRODUCTS_H

#include "ops/mapping.h"

/* Of a node with the inputs and the attributes of Gemm. */
const tn_tensor *gemm_result(node_call *call);

#endif
