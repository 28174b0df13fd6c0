/* What a command line of `tenon op` asks for. */
#ifndef CLI_OP_ARGUMENTS_H
#define CLI_OP_ARGUMENTS_H

#include "frame/command.h"

typedef struct op_arguments {
    const char *name;
    const char **inputs; /* paths; NULL for an optional input that is skipped */
    const char **attributes;
    const char **outputs;
    int32_t input_count, attribute_count, output_count;
} op_arguments;

/* Sorts the words, and checks them against the op, which may be one of the device's own if that is
 * not NULL. Returns EXIT_SUCCESS, or EXIT_USAGE after saying why. The result is to be freed either
 * way. */
int op_arguments_parse(const arguments *given, tn_device *device, op_arguments *parsed);
void op_arguments_free(op_arguments *parsed);

#endif
