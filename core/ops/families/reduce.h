/* The axes of a reduction. */
#ifndef CORE_FAMILIES_REDUCE_H
#define CORE_FAMILIES_REDUCE_H

#include "ops/request.h"

/* Has bit N set if axis N is reduced, for a request that has passed its shape rule. */
uint32_t reduction_mask(const op_request *request);

#endif
