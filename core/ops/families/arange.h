/* arange, whose values the host computes so that it needs no kernel. */
#ifndef CORE_ARANGE_H
#define CORE_ARANGE_H

#include "ops/request.h"

/* For a request whose dtype is settled. */
tn_status arange_make(op_request *request);

#endif
