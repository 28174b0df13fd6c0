/* The 8-bit operands of ONNX Runtime's quantized ops, which come with a scale and a zero point. */
#ifndef ONNX_OPS_MICROSOFT_CODES_H
#define ONNX_OPS_MICROSOFT_CODES_H

#include "ops/mapping.h"

/* Both take the indices of two inputs that have one element each. The zero point may be left out.
 * The first gives f32, and the second codes of `type`. */
tn_tensor *decoded(node_call *call, const tn_tensor *codes, int32_t scale, int32_t zero);
tn_tensor *encoded(node_call *call, const tn_tensor *x, int32_t scale, int32_t zero,
                   onnx_type type);

/* An input of one element as rank 0, and any other as it is. It may be left out. */
const tn_tensor *squeezed_input(node_call *call, int32_t index);

/* The f32 values of i32 sums of products, whose operands have the scales of these inputs. */
tn_tensor *scaled_sums(node_call *call, const tn_tensor *sums, const tn_tensor *a_scale,
                       int32_t b_scale);

#endif
