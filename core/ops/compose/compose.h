/* Running an op as other ops that its device has. */
#ifndef CORE_COMPOSE_H
#define CORE_COMPOSE_H

#include "ops/request.h"

/* With the op's default attributes. */
bool device_can_compose(const tn_device *device, tn_op op, tn_dtype dtype);

/* For a request that has passed its shape rule. TN_DECLINED if the device lacks a part. */
tn_status op_compose(op_request *request);

#endif
