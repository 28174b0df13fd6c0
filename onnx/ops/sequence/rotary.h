/* Rotary position embedding, by tables of cosines and sines. */
#ifndef ONNX_OPS_SEQUENCE_ROTARY_H
#define ONNX_OPS_SEQUENCE_ROTARY_H

#include "ops/mapping.h"

/* The tables are [positions, pairs] and `positions` is [batch, length]. With TN_NO_TENSOR for that,
 * they are [batch, length, pairs]. */
typedef struct rotation {
    const tn_tensor *cosines, *sines, *positions;
    bool interleaved;
} rotation;

/* Turns the first 2 * pairs elements of each head of x [batch, heads, length, size]. */
tn_tensor *rotate_pairs(const tn_tensor *x, const rotation *by);

#endif
