/* The tensors that hold a request's results: new ones, or the caller's own. */
#ifndef CORE_OUTPUTS_H
#define CORE_OUTPUTS_H

#include "ops/request.h"

/* Sets the outputs to NULL. The second releases those that there are first. */
void outputs_clear(op_request *request);
void outputs_release(op_request *request);

/* TN_OK if the device can hold the dtypes of the results. */
tn_status outputs_check_storage(const op_request *request);

/* Makes a row-major output for each result of the shape rule, with unset elements. It is a handle
 * on the caller's destination where a kernel may write straight to that. After a failure the
 * request has no outputs. */
tn_status outputs_make(op_request *request);

/* The same for a request with one plain result and no destinations. */
tn_status output_make_one(op_request *request);

/* The same with phantoms. */
tn_status outputs_make_phantoms(op_request *request);

/* Makes the one output, with `value` in every element. */
tn_status output_fill(op_request *request, tn_scalar value);

/* Makes `tensor` the first output. A NULL is the failure that it stands for. */
tn_status output_give(op_request *request, tn_tensor *tensor);

/* For an op that is about to write to input 0: counts the write, and makes that the output. */
tn_status output_in_place(op_request *request);

/* Takes over the outputs of an inner request. */
void outputs_take(op_request *request, const op_request *inner);

/* Checks a request's destinations against the results of its shape rule. */
tn_status destinations_check(const op_request *request);

/* The part of that which compares dtypes and shapes. */
tn_status destinations_check_types(const op_request *request);

/* Copies each output that was computed elsewhere to its destination, and puts a handle on that in
 * its place. */
tn_status destinations_fill(op_request *request);

/* Whether its layout and its address are such as a kernel expects of an output. */
bool tensor_suits_kernel_output(const tn_tensor *tensor);

#endif
