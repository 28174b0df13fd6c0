/* Compositions for a device that has few quantized kernels. */
#ifndef CORE_COMPOSE_QUANTIZED_H
#define CORE_COMPOSE_QUANTIZED_H

#include "ops/request.h"

/* How many elements of a large quantized tensor are expanded at a time. */
enum { PIECE_ELEMENTS = 1 << 20 };

/* How many places along an axis that is. */
int64_t rows_per_piece(const tn_tensor *tensor, int32_t axis);

/* For dequantize or a product whose inputs suit a kernel, in a frame. TN_DECLINED if the device
 * lacks a part. */
tn_status quantized_compose(op_request *request);

#endif
