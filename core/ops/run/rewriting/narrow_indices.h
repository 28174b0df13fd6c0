/* Ops whose op_i64_input is of another dtype than i64, which is the one that kernels take. */
#ifndef CORE_NARROW_INDICES_H
#define CORE_NARROW_INDICES_H

#include "ops/request.h"

/* Whether a cast on the device makes that input i64. If not, the core reads it to do so. */
bool indices_widen_by_cast(const op_request *request);

/* For a request in a frame. Runs the op on an i64 copy of that input. TN_DECLINED if the device
 * has no kernel for it. */
tn_status indices_widen_and_run(op_request *request);

#endif
