/* Whether a device's result agrees with the host's, and if not how they differ. */
#ifndef LAYERS_COMPARE_H
#define LAYERS_COMPARE_H

#include <tenon/tolerance.h>

typedef struct difference {
    bool found;
    char text[200];
} difference;

/* Compares `got`, which may be on any device, with `expected`, which the host gave for `call`. */
tn_status compare_output(const tn_comparison *call, const tn_tensor *expected, const tn_tensor *got,
                         difference *out);

#endif
