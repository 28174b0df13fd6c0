/* The results that a level above strict leaves to the backend: those that involve NaN, an
 * infinity or a subnormal, and at `reduced` those that involve a value outside the range of f16. */
#ifndef LAYERS_TOLERANCE_UNJUDGED_H
#define LAYERS_TOLERANCE_UNJUDGED_H

#include "tolerance/measurement.h"

/* Gives an infinite scale to each result that comes from such an input. */
void mark_unjudged(const measurement *m, const tolerance_rule *rule);

#endif
