/* Running a custom op as its composition. */
#ifndef CORE_COMPOSE_CUSTOM_H
#define CORE_COMPOSE_CUSTOM_H

#include "ops/request.h"

/* Whether the request is for a custom op that has a composition, and no kernel that may run it. */
bool custom_must_compose(const op_request *request);

/* For a request in a frame that has passed its shape rule. Each part runs by whichever route it
 * has. TN_DECLINED if the op has no composition. */
tn_status custom_compose(op_request *request);

/* The op that a composition's call of `called` runs on the device: its backend's own of that name,
 * which may have a kernel, or else that one. */
const custom_op *custom_part_for(const tn_device *device, const custom_op *called);

#endif
