/* Choosing the way in which a request runs, once it has passed the layers. */
#ifndef CORE_COMPUTE_H
#define CORE_COMPUTE_H

#include "ops/request.h"

/* Runs any request whose inputs are handles on its device, which is a plain one. It is in a frame.
 */
tn_status op_compute(op_request *request);

/* Whether the core has work of its own to do before any kernel, such as widening indices, for a
 * request that has passed its shape rule. */
bool op_needs_own_step(const op_request *request);

#endif
