/* The Adam optimiser, with the usual decays of 0.9 and 0.999. */
#ifndef EXAMPLES_ADAM_H
#define EXAMPLES_ADAM_H

#include <tenon/tenon.h>

/* A tensor that is learned, on the plain device, with the optimiser's state. It owns its handles.
 */
typedef struct parameter {
    tn_tensor *value;
    tn_tensor *sum, *sum_of_squares; /* of the gradients so far, decayed */
    int64_t steps;                   /* of adam_step */
} parameter;

/* Takes `initial` over. If that is NULL, the first use of the parameter fails. */
parameter parameter_make(tn_tensor *initial);
void parameter_release(parameter *self);

/* Replaces the value with a better one, at once. */
tn_status adam_step(parameter *self, const tn_tensor *gradient, double rate, double epsilon);

/* The rest is for a step that is recorded. It writes to the tensors in place, and counts the steps
 * in a tensor, since a C number would be frozen into the program. */

/* The parameter as state of a graph. The new handles go to the caller's scope. */
parameter parameter_declare(tn_graph *graph, const parameter *self);

/* The count of no steps, for the caller to declare as state. */
tn_tensor *adam_new_count(tn_device *device);

/* What the updates of all parameters in one step share. */
typedef struct adam_scales {
    tn_tensor *size, *epsilon;
} adam_scales;

/* Counts one more step, and gives its scales. */
adam_scales adam_count_step(tn_tensor *count, double rate, double epsilon);

/* Writes a better value over a parameter's. */
tn_status adam_update(const parameter *self, const tn_tensor *gradient, adam_scales scales);

#endif
