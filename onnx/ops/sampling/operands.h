/* What the mappings of this folder have in common in reading their operands. */
#ifndef ONNX_OPS_SAMPLING_OPERANDS_H
#define ONNX_OPS_SAMPLING_OPERANDS_H

#include "ops/mapping.h"

/* Makes the axes positive, and refuses one that comes twice. None at all stands for every axis. */
tn_status distinct_axes(const int64_t *given, int64_t count, int32_t rank, tn_list *axes);

/* The same for the attribute `axes`. */
tn_status axes_attribute(const node_call *call, int32_t rank, tn_list *axes);

/* The float dtype that all the inputs have, or else the narrower of f32 and f64 that holds them. */
tn_dtype common_float_dtype(const node_call *call);

/* A result that was computed in floats, as the dtype of input 0. An int is the nearest one. */
tn_tensor *as_first_dtype(const node_call *call, const tn_tensor *result);

#endif
