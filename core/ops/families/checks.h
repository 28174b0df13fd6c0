/* The steps that several shape rules share. */
#ifndef CORE_CHECKS_H
#define CORE_CHECKS_H

#include "ops/families/family.h"

/* Checks that the inputs from `first` up to `end` that are present have one dtype, which the op
 * takes. That becomes the dtype of the request's data. */
tn_status rule_take_dtype(op_request *request, int32_t first, int32_t end);

/* The same for a dtype that comes from no input. */
tn_status rule_set_dtype(op_request *request, tn_dtype dtype);

/* Checks that inputs 0 and 1 are i8 or u8, and that the optional inputs `zeros` and `zeros + 1`,
 * their zero points, have their dtypes. Those become the request's two dtypes. */
tn_status rule_take_int8(op_request *request, int32_t zeros);

/* Sets the shape of the first result, and returns it. */
tn_shape *rule_set_shape(op_request *request, int32_t rank, const int64_t *dims);
tn_shape *rule_set_shape_of(op_request *request, const tn_operand *view);

/* TN_OK if the op's op_i64_input, which a message calls `name`, is of an int dtype. */
tn_status rule_check_ints(const op_request *request, const char *name);

/* TN_OK if an optional input, such as a bias, is absent or has shape [size]. */
tn_status rule_check_vector(const op_request *request, int32_t index, const char *name,
                            int64_t size);

/* TN_OK if each attribute that is an enum has one of its values. */
tn_status rule_check_choices(const op_request *request);

/* For `split`: the axis of a view that broadcasts to this axis of `rank`, or SPLIT_BROADCAST. */
int32_t split_broadcast(const tn_operand *view, int32_t rank, int32_t axis);

/* The `split` of an op that works on each row of input 0 by itself. */
bool split_rows(const op_request *request, int32_t axis, int32_t *along);

/* rule_take_dtype on the first three inputs, for an op with OP_HALF_WEIGHTS. The third has the
 * dtype of the second, or if it is a bias, that of either. */
tn_status rule_take_weights(op_request *request, bool third_is_bias);

/* For a gradient op whose first result has, for now, the shape of the result that input 0 is the
 * gradient of. */
tn_status rule_check_gradient(const op_request *request);

#endif
