/* The optional weight and bias vectors of the neural-network ops. */
#ifndef CORE_PARAMETERS_H
#define CORE_PARAMETERS_H

#include "ops/request.h"

/* TN_OK if that input is absent, or has shape [size]. */
tn_status parameter_check(const op_request *request, int32_t index, const char *name, int64_t size);

/* The result of a sum over nothing: input 2 along `axis`, or zeros if there is none. */
tn_status bias_alone(op_request *request, int32_t axis);

#endif
