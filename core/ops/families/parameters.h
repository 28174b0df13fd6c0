/* The optional weight and bias vectors of the neural-network ops. */
#ifndef CORE_PARAMETERS_H
#define CORE_PARAMETERS_H

#include "ops/request.h"

/* TN_OK if that input is absent, or has shape [size]. */
tn_status parameter_check(const op_request *request, int32_t index, const char *name, int64_t size);

/* The result of a sum over nothing: input 2 along the output features, or zeros without it. */
tn_status bias_alone(op_request *request);

#endif
