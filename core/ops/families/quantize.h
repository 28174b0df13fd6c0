/* Operands of kernels that see quantized data. */
#ifndef CORE_FAMILIES_QUANTIZE_H
#define CORE_FAMILIES_QUANTIZE_H

#include "ops/plan.h"

/* The plan of matmul or linear whose second input is a matrix with quantized rows. */
tn_status quantized_product_plan(const op_request *request, op_plan *to);

#endif
