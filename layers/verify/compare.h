/* Whether a device's result agrees with the host's, and if not how they differ. */
#ifndef LAYERS_COMPARE_H
#define LAYERS_COMPARE_H

#include "ops/request.h"

#include <tenon/tolerance.h>

typedef struct difference {
    bool found;
    char text[200];
} difference;

/* Describes the elements of `got` that differ. */
void difference_of_elements(difference *out, const tn_difference *wrong, tn_host_view got);

/* For a device that succeeded where the host has just failed with TN_ERR_INDEX. */
void difference_of_index_error(difference *out);

/* The request as tn_compare wants it. The result borrows the request and `attrs`. */
tn_comparison comparison_of(const op_request *request, tn_attrs *attrs);

/* Compares `got`, which may be on any device, with `expected`, which the host gave for `call`. */
tn_status compare_output(const tn_comparison *call, const tn_tensor *expected, const tn_tensor *got,
                         difference *out);

#endif
