/* Failures of libtenon-onnx, which it words with the helpers of libtenon-io. */
#ifndef ONNX_BASE_MESSAGE_H
#define ONNX_BASE_MESSAGE_H

#include "../../io/message.h"

#include <inttypes.h>

/* The model is valid, but asks for something that Tenon lacks. */
#define unsupported(...) fail(TN_ERR_UNSUPPORTED_OP, "unsupported: " __VA_ARGS__)

#endif
