/* What an eager call tells the core's services about the storage behind its operands. */
#ifndef CORE_ORIGIN_H
#define CORE_ORIGIN_H

#include "ops/request.h"

/* kernel_run, for a call whose plugin may ask what its inputs contain. Only the tensors that the
 * program gave count: the temporary ones of an outer op are unknown. */
tn_status kernel_run_for(const op_request *request, const kernel *chosen, kernel_call *frame);

#endif
