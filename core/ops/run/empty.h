/* The results of ops that have an empty input or an empty result, which no kernel ever sees. */
#ifndef CORE_EMPTY_H
#define CORE_EMPTY_H

#include "ops/request.h"

/* For a request that has passed its shape rule. */
bool request_is_empty(const op_request *request);

/* For such a request, in a frame, of a family that has kernels. */
tn_status empty_run(op_request *request);

#endif
