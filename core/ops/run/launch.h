/* Running a request on a kernel of its device: a plan, the copies that it asks for, and the call.
 */
#ifndef CORE_LAUNCH_H
#define CORE_LAUNCH_H

#include "ops/families/family.h"

/* The first kernel after `after`, or with NULL the first of all, that takes the request's dtypes
 * and knows its attributes. NULL if there is none. */
const kernel *launch_next_kernel(const op_request *request, const kernel *after);

/* The first of all for an elementwise op, which is a few instructions quicker to find. */
const kernel *launch_first_elementwise_kernel(const op_request *request);

/* Calls the kernel, by a plan whose operands all have their buffers. After a failure or TN_DECLINED
 * the request has no outputs. The contents of an elementwise op's inputs stay unknown, which costs
 * nothing. */
tn_status launch_plan(op_request *request, const kernel *chosen, op_plan *plan, bool elementwise);

/* For a request in a frame that has passed its shape rule and has no empty operand. It tries the
 * kernels in turn, and gives TN_DECLINED if none takes the request. */
tn_status launch_any_kernel(op_request *request);

/* The earliest minor version of the ABI that has the request's attributes, scheme and dtypes. */
uint32_t launch_abi_minor(const op_request *request);

#endif
