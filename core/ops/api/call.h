/* The steps that the call by number and the call by name share. */
#ifndef CORE_CALL_H
#define CORE_CALL_H

#include "ops/request.h"

/* Checks the count of inputs, and that there is room for the outputs. */
tn_status call_check_counts(const op_request *request, int32_t capacity);

/* Runs a request whose attributes are set, and hands its outputs to the caller. */
tn_status call_run(op_request *request, const tn_options *options, tn_tensor **outputs);

#endif
