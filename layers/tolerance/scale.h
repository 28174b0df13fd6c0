/* Fitting a tolerance, which is stated for inputs of about 1, to the inputs of one call. */
#ifndef LAYERS_TOLERANCE_SCALE_H
#define LAYERS_TOLERANCE_SCALE_H

#include "tolerance/rules.h"

/* Result number i may be off by this many eps:
 *
 *     (relative + growth) * |expected| + scales[i] * (absolute + per_term * terms)
 */
typedef struct error_scale {
    double growth, terms;
    double *scales; /* an infinity marks a result that may be anything */
} error_scale;

/* Measures the call's inputs. The caller frees `scale->scales`, even after a failure. */
tn_status error_scale_measure(const tn_comparison *call, error_source source, tn_host_view expected,
                              error_scale *scale);

#endif
