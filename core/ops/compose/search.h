/* searchsorted, as one binary search for all the values at once. */
#ifndef CORE_COMPOSE_SEARCH_H
#define CORE_COMPOSE_SEARCH_H

#include "ops/request.h"

tn_tensor *searchsorted_by_halving(const op_request *request);

#endif
