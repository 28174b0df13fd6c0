/* The steps that the call by number and the call by name share. */
#ifndef CORE_CALL_H
#define CORE_CALL_H

#include "ops/request.h"

/* A program's call in this release's size, and the request that it stands for. */
typedef struct parsed_call {
    tn_op_call call;
    op_args args;
    op_request request;
} parsed_call;

/* Checks a call by number, and that there is room for its outputs. */
tn_status call_parse(const tn_op_call *given, const void *outputs, int32_t capacity,
                     const char *function, parsed_call *out);

/* Checks the count of inputs, and that there is room for the outputs. */
tn_status call_check_counts(const op_request *request, int32_t capacity);

/* Runs a request whose attributes are set, and hands its outputs to the caller. */
tn_status call_run(op_request *request, const tn_options *options, tn_tensor **outputs);

#endif
