/* The bounds of ops that add terms up. They follow the sizes of each result's own terms. */
#ifndef LAYERS_TOLERANCE_SUMS_H
#define LAYERS_TOLERANCE_SUMS_H

#include "tolerance/measurement.h"

tn_status measure_sum(const measurement *m);
tn_status measure_mean(const measurement *m);
tn_status measure_variance(const measurement *m);
tn_status measure_running_sum(const measurement *m);
tn_status measure_scattered_sum(const measurement *m);
tn_status measure_matrix_product(const measurement *m);
tn_status measure_convolution(const measurement *m);

/* By how many eps a plain loop's sum of `count` terms of one sign may be off, as a share of it. */
double total_drift(double count);

/* Sets the bound of a result that is a sum of `count` terms, whose magnitudes add up to `size`. */
void set_dot_error(const measurement *m, int64_t result, double count, double size);

#endif
