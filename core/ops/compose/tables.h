/* Constants that a composition computes on the host. */
#ifndef CORE_COMPOSE_TABLES_H
#define CORE_COMPOSE_TABLES_H

#include "ops/request.h"

/* A tensor of the request's float dtype, on its device. */
tn_tensor *table_of_reals(const op_request *request, const double *values, tn_shape shape);

#endif
