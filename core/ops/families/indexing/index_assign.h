/* Writing in place at indices. */
#ifndef CORE_FAMILIES_INDEX_ASSIGN_H
#define CORE_FAMILIES_INDEX_ASSIGN_H

#include "ops/request.h"

/* Broadcasts the values of a request to the destination's shape, with one slice for each index. */
tn_status index_assign_values(const op_request *request, tn_operand *values);

#endif
