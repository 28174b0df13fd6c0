/* A collective as an op: its shape rule, and the two functions of its effect. */
#ifndef COLLECTIVE_PERFORM_H
#define COLLECTIVE_PERFORM_H

#include "ops/effect.h"

/* A send and a barrier have an empty output, and a barrier has an empty input too. */
tn_status collective_infer(const tn_call *call, tn_output_type *const *outputs);

tn_status collective_perform(op_request *request);
void collective_withdraw(const custom_op *op, const op_args *args, const effect_memo *memo);

#endif
