/* The inputs of an op that went wrong, as files that `tenon op` reads. */
#ifndef LAYERS_EVIDENCE_H
#define LAYERS_EVIDENCE_H

#include "ops/request.h"

/* Saves each input in a new folder under `parent`, and gives the `tenon op` arguments that repeat
 * the call, which the caller frees. NULL on failure. */
char *evidence_save(const op_request *request, const char *parent);

#endif
