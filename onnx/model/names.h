/* The names of one graph's values, inside those of the graphs around it. */
#ifndef ONNX_MODEL_NAMES_H
#define ONNX_MODEL_NAMES_H

#include "base/list.h"

#include <tenon/status.h>

/* Start with {.outer = ...}, add all the names, and seal it before the first look-up. */
typedef struct name_scope {
    const struct name_scope *outer;
    list entries;
} name_scope;

/* The name is borrowed. */
tn_status names_add(name_scope *scope, const char *name, int32_t id);

/* Fails if a name was added twice. */
tn_status names_seal(name_scope *scope);

/* The innermost value of that name; false if there is none. */
bool names_find(const name_scope *scope, const char *name, int32_t *id);

void names_free(name_scope *scope);

#endif
