/* The ops of the CREATE family, whose values come from the host. */
#ifndef CORE_RUN_CREATE_H
#define CORE_RUN_CREATE_H

#include "ops/request.h"

tn_status create_run(op_request *request);

#endif
