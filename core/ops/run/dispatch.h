/* The one way in for every op, whether a program calls it or another op does.
 *
 * A request has its inputs checked, passes through its device's layers, and gets its shapes from
 * the family's rule. It then runs on the first of these that takes it: a kernel, a composition, or
 * the host backend.
 */
#ifndef CORE_DISPATCH_H
#define CORE_DISPATCH_H

#include "ops/request.h"

/* Runs a request, whose inputs may be NULL for calls that failed. After a failure, which names the
 * op, its outputs are unset. */
tn_status op_apply(op_request *request);

/* op_apply for a wrapper: gives the output of an op that has one, or NULL. */
tn_tensor *op_result(tn_op op, const tn_tensor *const *inputs, int32_t input_count, op_args *args);

/* op_result for callers that know the op's family, so that the compiler can inline the family's
 * rule and plan. The first is for MAP and TEST, and the second for VIEW. */
tn_tensor *op_elementwise_result(tn_op op, tn_side side, const tn_tensor *const *inputs,
                                 int32_t input_count, op_args *args);
tn_tensor *op_view_result(tn_op op, const tn_tensor *x, op_args *args);

/* For a request in a frame: runs the same op on other inputs, and takes over its outputs. */
tn_status op_run_on(op_request *request, const tn_tensor *const *inputs);

/* From a layer: runs the rest of the layers, and then the op. */
tn_status op_continue(op_request *request);

#endif
