/* The parts of concat and stack. */
#ifndef CORE_JOIN_H
#define CORE_JOIN_H

#include "ops/request.h"

/* The view of an input, with the rank of the result. */
tn_operand join_part_view(const op_request *request, int32_t index);

#endif
