/* Ops that run one subgraph once. */
#ifndef ONNX_OPS_CONTROL_BRANCHES_H
#define ONNX_OPS_CONTROL_BRANCHES_H

#include "ops/mapping.h"

/* For a call of one of the model's functions, whose body is the node's subgraph. */
extern const op_mapping function_call_mapping;

#endif
