/* Checking the handles that a request was given. */
#ifndef CORE_INPUTS_H
#define CORE_INPUTS_H

#include "ops/request.h"

/* Whether the request holds the result of a call that failed: a NULL input, or the shape of one. It
 * then keeps the earlier error, and adds the op's name to it where the NULL may be a mistake. */
bool inputs_carry_failure(const op_request *request);

/* Checks that the inputs are on one device, which becomes the request's, and that each is present
 * unless it is optional. None is NULL. */
tn_status inputs_check(op_request *request);

/* Refuses a request that would compute with declared state through an untraced handle. */
tn_status inputs_check_undeclared(const op_request *request);

#endif
