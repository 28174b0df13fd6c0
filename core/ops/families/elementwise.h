/* The rule and the plan of the MAP and TEST families, for the dispatcher to inline. */
#ifndef CORE_ELEMENTWISE_H
#define CORE_ELEMENTWISE_H

#include "ops/families/family.h"

/* The shape rule. It also sets the request's count, which it has checked. */
tn_status elementwise_infer(op_request *request);

tn_status elementwise_plan(const op_request *request, op_plan *plan);

#endif
