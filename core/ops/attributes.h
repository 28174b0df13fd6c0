/* Attributes as text, for the by-name call. */
#ifndef CORE_ATTRIBUTES_H
#define CORE_ATTRIBUTES_H

#include "ops/request.h"

/* Sets `args` from "NAME=VALUE" texts. `declared` names the attributes and their defaults, as in a
 * row of the op table. */
tn_status attributes_parse(const char *declared, const char *const *given, int32_t count,
                           op_args *args);

#endif
