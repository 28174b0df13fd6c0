/* Finding and running custom ops. */
#ifndef CORE_RUN_CUSTOM_H
#define CORE_RUN_CUSTOM_H

#include "ops/request.h"

/* The custom op of the device's backend, or else of the host backend, or NULL with an error. */
const custom_op *custom_op_for(tn_device *device, const char *name);

/* For a request in a frame. TN_DECLINED if the op is another backend's, or lacks the dtype. */
tn_status custom_run(op_request *request);

#endif
