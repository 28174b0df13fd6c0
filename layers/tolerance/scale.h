/* Fitting a tolerance, which is stated for inputs of about 1, to the inputs of one call. */
#ifndef LAYERS_TOLERANCE_SCALE_H
#define LAYERS_TOLERANCE_SCALE_H

#include "tolerance/measurement.h"

/* Fills in m->out. */
tn_status error_scale_measure(const measurement *m, error_source source);

#endif
