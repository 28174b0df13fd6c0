/* What a command line of `tenon op` asks for. */
#ifndef CLI_OP_REQUEST_H
#define CLI_OP_REQUEST_H

#include "frame/command.h"

typedef struct op_request {
    const char *name;
    const char **inputs; /* paths; NULL for an optional input that is skipped */
    const char **attributes;
    const char **outputs;
    int32_t input_count, attribute_count, output_count;
} op_request;

/* Sorts the words, and checks them against the op, which may be one of the device's own if that is
 * not NULL. Returns EXIT_SUCCESS, or EXIT_USAGE after saying why. The request is to be freed either
 * way. */
int op_request_parse(const arguments *given, tn_device *device, op_request *request);
void op_request_free(op_request *request);

#endif
