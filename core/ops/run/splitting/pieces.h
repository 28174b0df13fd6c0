/* Running an op on one slice of its result at a time, so that no large input is copied whole. */
#ifndef CORE_PIECES_H
#define CORE_PIECES_H

#include "ops/request.h"

/* The size of the largest copy of an input that an op makes in one go on this device. */
size_t copy_limit(const tn_device *device);

/* For a request in a frame, which would otherwise copy `bytes` for this input of its kernel. It
 * gives TN_DECLINED if that is within the limit, or if no pieces would need less. */
tn_status op_run_in_pieces(op_request *request, int32_t input, size_t bytes);

/* The same for a request that would otherwise dequantize its inputs whole. */
tn_status op_expand_in_pieces(op_request *request);

#endif
