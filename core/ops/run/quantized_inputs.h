/* Any op on a quantized input: as a view, as a form that a kernel has, or after dequantizing. */
#ifndef CORE_QUANTIZED_INPUTS_H
#define CORE_QUANTIZED_INPUTS_H

#include "ops/families/family.h"
#include "tensor/quantized.h"

/* The family for a request that has at least one quantized input. */
const op_family *family_for_quantized(const op_request *request);

/* How many places along an axis to dequantize at a time. */
int64_t rows_per_piece(const tn_tensor *tensor, int32_t axis);

/* A new handle with this dtype, which copies only to convert. `x` may be a NULL. */
tn_tensor *as_dtype(const tn_tensor *x, tn_dtype dtype);

#endif
