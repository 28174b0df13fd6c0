/* Operands of kernels that see quantized data. */
#ifndef CORE_FAMILIES_QUANTIZE_H
#define CORE_FAMILIES_QUANTIZE_H

#include <tenon/quantize.h>

#include "ops/plan.h"

/* The plan of matmul or linear whose second input is a matrix with quantized rows. */
tn_status quantized_product_plan(const op_request *request, op_plan *to);

/* The format of a quantize's result, once it has passed its shape rule. */
tn_quantization quantize_format(const op_request *request);

#endif
