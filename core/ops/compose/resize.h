/* resize, as one weighted sum of taps along each axis. */
#ifndef CORE_COMPOSE_RESIZE_H
#define CORE_COMPOSE_RESIZE_H

#include "ops/request.h"

tn_tensor *resize_by_taps(const op_request *request);

#endif
