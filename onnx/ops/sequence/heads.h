/* Inputs that have several heads side by side in their last axis. */
#ifndef ONNX_OPS_SEQUENCE_HEADS_H
#define ONNX_OPS_SEQUENCE_HEADS_H

#include "ops/mapping.h"

/* Views [batch, length, heads * size] as [batch, heads, length, size]. `name` is for messages. */
tn_tensor *split_heads(const tn_tensor *x, const char *name, int64_t heads);

/* The reverse. */
tn_tensor *merge_heads(const tn_tensor *x);

#endif
