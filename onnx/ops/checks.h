/* Checks of a node's inputs, whose messages call each by its name in ONNX's specification. An input
 * that is left out passes them. */
#ifndef ONNX_OPS_CHECKS_H
#define ONNX_OPS_CHECKS_H

#include "ops/mapping.h"

tn_status expect_rank(const node_call *call, int32_t index, const char *name, int32_t rank);
tn_status expect_shape(const node_call *call, int32_t index, const char *name, tn_shape shape);
tn_status expect_kind(const node_call *call, int32_t index, const char *name, tn_kind kind);

/* An int input as i64, whose elements must lie in [0, most]. Where reading them would cost a wait
 * the device checks them instead, and one outside is TN_ERR_INDEX when the result is computed. */
tn_tensor *bounded_input(node_call *call, int32_t index, const char *name, int64_t most);

#endif
