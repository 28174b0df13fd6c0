/* Nodes that must run as one. Fusing for speed is left to programs. */
#ifndef ONNX_MODEL_FUSE_H
#define ONNX_MODEL_FUSE_H

#include "model/model.h"

/* Lets the Mul after an integer product and its Cast read the product itself, since on a device
 * that holds f32 as f16 the Cast would overflow. `nodes` are one graph's, in the file's order. */
void fuse_scaled_sums(const tn_onnx_model *model, linked_node *nodes, int32_t count, int32_t depth);

#endif
