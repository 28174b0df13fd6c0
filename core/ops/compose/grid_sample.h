/* grid_sample, as one gather of all the taps of all the points. */
#ifndef CORE_COMPOSE_GRID_SAMPLE_H
#define CORE_COMPOSE_GRID_SAMPLE_H

#include "ops/request.h"

tn_tensor *grid_sample_by_gather(const op_request *request);

#endif
