/* Finding an op by its name, and describing it. */
#ifndef CORE_DESCRIBE_H
#define CORE_DESCRIBE_H

#include "ops/request.h"

#include <tenon/invoke.h>

/* Sets the request's op and side, or its custom op. That needs a device, which may be NULL. */
tn_status op_find(tn_device *device, const char *name, op_request *request);

/* Whether an op of the table has a form with the scalar on this side, which may be any number. */
bool op_has_form(tn_op op, tn_side side);

/* All of the description but the attributes' types. */
tn_op_info op_describe(const op_request *request);

#endif
