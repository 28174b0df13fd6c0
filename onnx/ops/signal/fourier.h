/* The discrete Fourier transform, written in products. */
#ifndef ONNX_OPS_SIGNAL_FOURIER_H
#define ONNX_OPS_SIGNAL_FOURIER_H

#include "ops/mapping.h"

#define MAX_FOURIER_LENGTH INT32_MAX

/* Transforms each row of `x`, which is [rows, length, 1] if it is real and otherwise [rows, length,
 * 2], and has elements. The result is [rows, bins, 2], the first `bins` of the transform. An
 * inverse is not divided by the length. Time grows as length * log(length), and memory as length.
 */
tn_tensor *fourier_transform(node_call *call, const tn_tensor *x, int64_t bins, bool inverse);

#endif
