/* The inputs of one call in host memory, from which its bound is found. */
#ifndef LAYERS_TOLERANCE_MEASUREMENT_H
#define LAYERS_TOLERANCE_MEASUREMENT_H

#include "tolerance/rules.h"

enum { MAX_MEASURED_INPUTS = 5 };

/* An input that is absent has a rank and a length of 0. */
typedef struct measured_input {
    tn_shape shape;
    tn_host_view values;
    bool was_quantized;
} measured_input;

/* Result number i may be off by this many eps:
 *
 *     (relative + growth) * |expected| + scales[i] * (absolute + per_term * terms)
 *
 * For a sum, scales[i] is all of the second part by itself. */
typedef struct error_scale {
    double growth, terms;
    bool is_sum;
    double *scales; /* an infinity marks a result that may be anything */
} error_scale;

typedef struct measurement {
    measured_input inputs[MAX_MEASURED_INPUTS];
    tn_host_buffer *copies[MAX_MEASURED_INPUTS];
    tn_op op;
    tn_precision precision;
    tn_attrs attrs;
    tn_list axes;
    tn_host_view expected;
    error_scale *out;
} measurement;

/* Reads the call's inputs, and gives `out` a scale of 0 for each result. Even after a failure, the
 * caller closes the measurement and frees `out->scales`. */
tn_status measurement_open(measurement *m, const tn_comparison *call, tn_host_view expected,
                           error_scale *out);
void measurement_close(measurement *m);

/* Gives every result the same scale. */
tn_status scale_all(const measurement *m, double scale);

/* The failure for inputs that cannot have given the result. */
tn_status inputs_mismatch(void);

double largest_of(const measurement *m, int32_t input);

static inline int64_t last_dim(const measured_input *x)
{
    return x->shape.rank ? x->shape.dims[x->shape.rank - 1] : 1;
}

static inline int64_t longest_axis(const tn_shape *shape)
{
    int64_t longest = 1;
    for (int32_t axis = 0; axis < shape->rank; axis++) {
        longest = shape->dims[axis] > longest ? shape->dims[axis] : longest;
    }
    return longest;
}

#endif
