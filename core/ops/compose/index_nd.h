/* gather_nd and scatter_nd, as ops on one index for each tuple. */
#ifndef CORE_COMPOSE_INDEX_ND_H
#define CORE_COMPOSE_INDEX_ND_H

#include "ops/request.h"

tn_tensor *gather_nd_by_take(const op_request *request);
tn_tensor *scatter_nd_by_rows(const op_request *request);

/* The calls that a composition serves. */
bool scatter_nd_replaces(const op_args *args);
bool scatter_nd_adds(const op_args *args);
bool scatter_nd_multiplies(const op_args *args);

#endif
