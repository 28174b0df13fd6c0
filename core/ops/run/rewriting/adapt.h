/* Rewriting a call whose operands a device with few dtypes cannot be given as they are. */
#ifndef CORE_ADAPT_H
#define CORE_ADAPT_H

#include "ops/request.h"

/* Whether the op's kernels take a scalar only as f16 or bf16, with no wider dtype to go through. */
bool device_rounds_scalars(const tn_device *device, tn_op op, tn_dtype dtype);

/* For a request in a frame that has passed its shape rule, traced or not. TN_DECLINED if it needs
 * no rewriting. */
tn_status op_adapt(op_request *request);

#endif
