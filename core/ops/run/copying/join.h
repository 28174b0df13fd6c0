/* concat, stack and pad, which copy their inputs into parts of the result. */
#ifndef CORE_RUN_JOIN_H
#define CORE_RUN_JOIN_H

#include "ops/request.h"

tn_status join_run(op_request *request);

#endif
