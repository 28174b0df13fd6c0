/* How far each result of one call may be from the reference's. */
#ifndef LAYERS_TOLERANCE_BOUND_H
#define LAYERS_TOLERANCE_BOUND_H

#include "tolerance/rules.h"

/* Result number i may be off by relative * |expected| + scales[i] * absolute + underflow. */
typedef struct bound {
    tn_match match;
    double relative, absolute, underflow;
    double *scales; /* NULL if all are 1; an infinity marks a result that may be anything */
    double largest; /* what an infinity counts as, beside a finite value */
    bool is_loose;  /* a result that is NaN or larger than that may be anything */
} bound;

/* The bound of the call that gave `expected`, whose op has this rule at `strict`. If it succeeds,
 * the caller frees `scales`. */
tn_status bound_make(const tn_comparison *given, const tolerance_rule *strict,
                     tn_host_view expected, bound *allowed);

double bound_at(const bound *allowed, int64_t index, double expected);

/* Whether the result may be anything. */
bool bound_is_open(const bound *allowed, int64_t index, double expected);

#endif
