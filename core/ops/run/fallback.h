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

/* The steps of op_fall_back, for a program, which takes them at different times. They read only the
 * request's op, device and dtypes. The first gives NULL if the config forbids fallback or there is
 * no host backend. The second finds the host's own version of a custom op, which for one
 * with a composition is the op itself. */
tn_device *fallback_find_host(const op_request *request);
tn_status fallback_find_custom(const op_request *request, tn_dtype dtype, const tn_device *host,
                               const custom_op **found);
void fallback_warn(const op_request *request, const tn_device *host, const custom_op *custom);
void fallback_count(tn_device *device, tn_op op);

#endif
