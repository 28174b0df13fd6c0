/* Constants that a composition computes on the host. */
#ifndef CORE_COMPOSE_TABLES_H
#define CORE_COMPOSE_TABLES_H

#include "tensor/handle.h"

/* A tensor with the device and the float dtype of `like`, which may be NULL after a failure. */
tn_tensor *table_of_reals(const tn_tensor *like, const double *values, tn_shape shape);

#endif
