/* Whether two backends agree on a result. */
#ifndef LAYERS_COMPARE_H
#define LAYERS_COMPARE_H

#include "ops/request.h"

typedef struct difference {
    bool found;
    char text[200];
} difference;

/* Compares `got`, of any device, with output number `index` of the host's run. */
tn_status compare_output(const op_request *reference, int32_t index, const tn_tensor *got,
                         difference *out);

#endif
