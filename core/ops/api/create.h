/* Where an op without inputs runs, and its dtype. */
#ifndef CORE_API_CREATE_H
#define CORE_API_CREATE_H

#include "ops/request.h"

/* Sets the request's device from a program's options, which may be NULL, and its dtype too unless
 * it has one. A failure names the op. */
tn_status creation_settle(op_request *request, const tn_options *options);

#endif
