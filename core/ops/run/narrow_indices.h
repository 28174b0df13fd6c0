/* Ops whose indices are of another dtype than i64, which is the one that kernels take. */
#ifndef CORE_NARROW_INDICES_H
#define CORE_NARROW_INDICES_H

#include "ops/request.h"

/* For a request in a frame. Runs the op on an i64 copy of its indices. TN_DECLINED if the device
 * has no kernel for it. */
tn_status indices_widen_and_run(op_request *request);

#endif
