/* The inputs of an op that went wrong, as files that `tenon op` reads, or the values of
 * such a group. */
#ifndef LAYERS_EVIDENCE_H
#define LAYERS_EVIDENCE_H

#include "verify/group.h"

/* Saves each input in a new folder under `parent`, and gives the `tenon op` arguments that repeat
 * the call, which the caller frees. NULL on failure. */
char *evidence_save(const op_request *request, const char *parent);

/* Saves the group's operands and the program's text in a new folder under `parent`, and gives that
 * folder's path, which the caller frees. NULL on failure. */
char *evidence_save_group(const group_check *check, const char *parent);

#endif
