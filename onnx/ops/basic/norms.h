/* What the losses share with LogSoftmax. */
#ifndef ONNX_OPS_BASIC_NORMS_H
#define ONNX_OPS_BASIC_NORMS_H

#include "ops/mapping.h"

/* ONNX wants a logarithm near 0 to keep its digits, which tn_log_softmax does not promise. */
tn_tensor *precise_log_softmax(const tn_tensor *given, int axis);

#endif
