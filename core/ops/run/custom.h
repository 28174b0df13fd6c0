/* Running a custom op's kernel. */
#ifndef CORE_RUN_CUSTOM_H
#define CORE_RUN_CUSTOM_H

#include "ops/request.h"

/* For a request in a frame. TN_DECLINED if it has none that may run the call. */
tn_status custom_run(op_request *request);

#endif
