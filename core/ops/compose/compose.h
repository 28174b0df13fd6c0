/* Running an op as other ops. */
#ifndef CORE_COMPOSE_H
#define CORE_COMPOSE_H

#include "ops/request.h"

/* Whether a kernel or a composition runs the op, with its default attributes, without the host. */
bool device_can_run(const tn_device *device, tn_op op, tn_dtype dtype);

/* Whether that way is a composition which reads the op's ints, and so cannot be recorded. */
bool device_composes_from_values(const tn_device *device, tn_op op, tn_dtype dtype,
                                 const op_args *args);

/* The highest precision level that a kernel on that way needs. */
tn_precision device_run_precision(const tn_device *device, tn_op op, tn_dtype dtype);

/* For a request in a frame that has passed its shape rule. It uses only kernels that the device
 * has, and gives TN_DECLINED if one is lacking. The parts of a custom op may fall back. */
tn_status op_compose(op_request *request);

/* Runs a composite op as the ops that define it, whichever way each of those then runs. A layer
 * calls this in place of op_continue, to be given those ops instead. */
tn_status op_expand(op_request *request);

#endif
