/* Running an op on the host backend, by copy. */
#ifndef CORE_FALLBACK_H
#define CORE_FALLBACK_H

#include "ops/request.h"

/* For a request that has passed its shape rule. It obeys the key `fallback`, and is counted. */
tn_status op_fall_back(op_request *request);

/* A tensor on `to` with the same values, for an op to read. A broadcast is not expanded. */
tn_tensor *input_on(tn_device *to, const tn_tensor *input);

#endif
