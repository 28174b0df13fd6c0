/* The dtypes and shapes of any op's results, found without running it. */
#ifndef CORE_INFER_H
#define CORE_INFER_H

#include "ops/families/family.h"

const op_family *family_of(tn_op op);

/* Checks a request whose inputs are handles, normalises its attributes, and sets its `dtype`,
 * `count` and `results`. It is as pure as the shape rules are. A size that depends on values is
 * left at its upper bound. */
tn_status op_infer(op_request *request);

/* The same for a request that has no quantized input, by this family's rule. */
tn_status op_infer_as(op_request *request, const op_family *family);

/* The last step of both, for a caller that has run the shape rule of an op of the table itself. */
void op_infer_dtypes(op_request *request);

#endif
