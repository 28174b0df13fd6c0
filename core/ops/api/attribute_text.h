/* Attributes as text, for the by-name call. */
#ifndef CORE_ATTRIBUTES_H
#define CORE_ATTRIBUTES_H

#include "ops/request.h"

#include <stdio.h>

/* The names and defaults of the op's attributes, as in a row of the op table. */
const char *attributes_declared(const op_request *request);

/* Sets the request's attributes from "NAME=VALUE" texts, and the rest to their defaults. */
tn_status attributes_parse(op_request *request, const char *const *given, int32_t count);

/* The reverse, each after a space, for a request that has run. */
void attributes_print(const op_request *request, FILE *out);

#endif
