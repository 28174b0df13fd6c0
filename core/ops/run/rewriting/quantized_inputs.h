/* Ops on quantized inputs. Each function is for a request that has passed its shape rule. */
#ifndef CORE_QUANTIZED_INPUTS_H
#define CORE_QUANTIZED_INPUTS_H

#include "ops/request.h"

/* Whether the inputs have a form that a kernel takes: a tensor with quantized rows for dequantize,
 * and a second input that is such a matrix for a product. */
bool quantized_suits_kernel(const op_request *request);

/* Runs any other request, which is in a frame, as other ops. A view is made of views of the parts.
 * A product is turned until it suits a kernel. Otherwise the inputs are dequantized first. */
tn_status quantized_rewrite(op_request *request);

#endif
