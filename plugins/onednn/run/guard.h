/* Being strict with primitives that are not. oneDNN's relu turns NaN into 0 and its max pool skips
 * NaN, but both are exact on finite numbers. So a run keeps an upper bound on the magnitudes in
 * each region, and works out that of a step's result from those of its operands. Elements are read
 * only when a bound is unknown, or has grown too wide to prove that a step meets no infinity or
 * NaN. A step that may really meet one takes the slow path. */
#ifndef ONEDNN_GUARD_H
#define ONEDNN_GUARD_H

#include "plan.h"

/* What a run knows about one region. */
typedef struct bound {
    double size;      /* infinite or NaN if the region may hold anything */
    bool is_measured; /* reading the elements would tell no more */
} bound;

/* For a plan that has just been made. */
void guard_measure_constants(plan *made);

/* The bound with which a region starts a run. */
bound guard_first_bound(const region *of);

/* Whether the step's primitive is strict on `data`, which has the address of each role. It also
 * sets the bound of the result. `bounds` has one for each region. */
bool guard_admits(const step *next, void *const *data, bound *bounds);

#endif
