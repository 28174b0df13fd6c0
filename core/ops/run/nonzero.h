/* nonzero, which counts its rows before its kernel runs. */
#ifndef CORE_RUN_NONZERO_H
#define CORE_RUN_NONZERO_H

#include "ops/request.h"

/* For a request in a frame. It gives TN_DECLINED once the request is ready for a kernel, or if the
 * device has none. */
tn_status nonzero_run(op_request *request);

#endif
