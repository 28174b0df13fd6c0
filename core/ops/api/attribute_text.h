/* Attributes as text, for the call by name and for messages. */
#ifndef CORE_ATTRIBUTE_TEXT_H
#define CORE_ATTRIBUTE_TEXT_H

#include "ops/request.h"

#include <stdio.h>

/* Sets the request's attributes from "NAME=VALUE" texts, and the rest to their defaults. */
tn_status attributes_parse(const op_request *request, const char *const *texts, int32_t count);

/* The reverse, each after a space, for a request that has run. */
void attributes_print(const op_request *request, FILE *out);

#endif
