/* Reading and writing a request's attributes as typed values, by what its op declares. */
#ifndef CORE_ATTRIBUTES_H
#define CORE_ATTRIBUTES_H

#include "ops/request.h"

/* The declared attribute whose name is the first `length` bytes of `name`, or NULL with an error.
 * `*given` has a bit for each one that was found so far, so that none is given twice. */
const op_attribute *attribute_find(const op_request *request, const char *name, size_t length,
                                   uint32_t *given);

/* Stores a value, or returns false if the attribute does not take one of its type. */
bool attribute_set(const op_attribute *attribute, const tn_attribute *value, op_args *args);
tn_attribute attribute_get(const op_attribute *attribute, const op_args *args);

/* Gives the attributes that are not among `given` their defaults, and fails on a required one. */
tn_status attributes_complete(const op_request *request, uint32_t given);

/* The attributes' names and defaults, as in a row of TN_OP_TABLE. */
const char *attributes_text(const op_request *request);

/* The oldest minor version of the plugin ABI that has every attribute which the call uses. An
 * attribute is unused while it is zero, since the op then does what it did without it. */
uint32_t attributes_abi_minor(const op_request *request);

#endif
