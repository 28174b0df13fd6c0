/* Tensors of indices, which come in any int dtype and reach a kernel as i64. */
#ifndef CORE_INDICES_H
#define CORE_INDICES_H

#include "ops/request.h"

/* For a shape rule: TN_OK if input 1 is of an int dtype. */
tn_status indices_check_dtype(const op_request *request);

/* Input 1 as i64, for an axis of `size` elements. NULL on failure. */
const tn_tensor *indices_as_i64(const op_request *request, int64_t size);

/* For a call that runs no kernel: TN_ERR_INDEX if input 1 holds an index that is out of range. */
tn_status indices_check_range(const op_request *request, int64_t size);

#endif
