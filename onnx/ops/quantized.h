/* What the mappings of quantized ops share. */
#ifndef ONNX_OPS_QUANTIZED_H
#define ONNX_OPS_QUANTIZED_H

#include "ops/mapping.h"

/* round(scaled) + zero, saturated to the int `type`. `scaled` is a float that is already divided by
 * its scale. `zero` broadcasts to it, or is TN_NO_TENSOR. */
tn_tensor *round_to_codes(const tn_tensor *scaled, const tn_tensor *zero, onnx_type type);

/* i32 sums times an f32 factor, as f32. The sums may lie beyond the range of a device that holds
 * f32 as f16. */
tn_tensor *sums_times(const tn_tensor *sums, const tn_tensor *factor);

/* A node that does so with its two inputs, which model/fuse.h makes. */
extern const op_mapping scaled_sums_mapping;

/* The results of DynamicQuantizeLinear. After a failure `codes` is NULL. */
typedef struct dynamic_codes {
    tn_tensor *codes, *scale, *zero;
} dynamic_codes;

dynamic_codes quantize_dynamically(node_call *call, const tn_tensor *x);

#endif
