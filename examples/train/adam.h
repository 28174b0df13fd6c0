/* The Adam optimiser, with the usual constants: decays of 0.9 and 0.999, and an epsilon of 1e-8. */
#ifndef EXAMPLES_ADAM_H
#define EXAMPLES_ADAM_H

#include <tenon/tenon.h>

/* A tensor that is learned, on the plain device, with the optimiser's state. It owns its handles.
 */
typedef struct parameter {
    tn_tensor *value;
    tn_tensor *sum, *sum_of_squares; /* of the gradients so far, decayed */
    int64_t steps;
} parameter;

/* Takes `initial` over. If that is NULL, the first use of the parameter fails. */
parameter parameter_make(tn_tensor *initial);
void parameter_release(parameter *self);

/* Replaces the value with a better one. */
tn_status adam_step(parameter *self, const tn_tensor *gradient, double rate);

#endif
