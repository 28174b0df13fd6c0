/* The composition of rope. */
#ifndef CORE_COMPOSE_ROPE_H
#define CORE_COMPOSE_ROPE_H

#include "ops/request.h"

tn_tensor *rope_by_turns(const op_request *request);

/* The same with cosines and sines that are made on the host. */
tn_tensor *rope_by_tables(const op_request *request);

#endif
