/* A custom op's composition as the reference for its kernel. */
#ifndef LAYERS_VERIFY_COMPOSITION_H
#define LAYERS_VERIFY_COMPOSITION_H

#include "ops/request.h"

#include <tenon/tolerance.h>

/* Runs the composition of a request's op on its inputs, and passes the outputs of each part through
 * tn_perturb. It runs no custom kernel. The outputs are new handles. */
tn_status composition_run(const op_request *request, tn_noise *noise, tn_tensor **outputs);

/* tn_compare_composition for a request that has run, and the same one on the reference. */
tn_status composition_compare(const op_request *request, const op_request *reference,
                              int32_t *output, tn_difference *found);

#endif
