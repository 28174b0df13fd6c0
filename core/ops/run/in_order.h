/* An op on a stream that shares storage with others. */
#ifndef CORE_IN_ORDER_H
#define CORE_IN_ORDER_H

#include "ops/request.h"

/* op_continue, behind the other streams' uses of its operands. */
tn_status op_continue_in_order(op_request *request);

#endif
