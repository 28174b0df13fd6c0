/* The path of every op: checks, the shape rule, then a kernel, a composition or the host. */
#ifndef CORE_DISPATCH_H
#define CORE_DISPATCH_H

#include "ops/request.h"

/* Runs a request from a program. After a failure, which names the op, the outputs are NULL. */
tn_status op_apply(op_request *request);

/* op_apply for a wrapper: gives the first output, or NULL. */
tn_tensor *op_result(op_request *request);

/* op_result for an op without inputs, on the device and with the dtype that the options say. */
tn_tensor *op_create(op_request *request, const tn_options *options);

/* Runs a request whose inputs are known to be handles on its device, which is a plain one. */
tn_status op_compute(op_request *request);

/* The custom op of the device's backend, else of the host backend, else NULL with an error. */
const custom_op *custom_op_for(tn_device *device, const char *name);

/* For op_compute: the same op and attributes on other inputs, on the device of the first. */
op_request request_with(const op_request *request, const tn_tensor *const *inputs);

#endif
