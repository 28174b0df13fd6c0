/* Running an op on the host backend, by copy. */
#ifndef CORE_FALLBACK_H
#define CORE_FALLBACK_H

#include "ops/request.h"

/* For a request in a frame that has passed its shape rule. It obeys the key `fallback`, and is
 * counted. */
tn_status op_fall_back(op_request *request);

/* The same request on the host, with copies of its inputs, which are made in the current scope and
 * listed in `inputs`. */
tn_status request_on_host(const op_request *request, tn_device *host, const tn_tensor **inputs,
                          op_request *there);

#endif
