/* grid_sample, as one gather of all the taps of all the points. */
#ifndef CORE_COMPOSE_GRID_SAMPLE_H
#define CORE_COMPOSE_GRID_SAMPLE_H

#include "ops/request.h"

tn_tensor *grid_sample_by_gather(const op_request *request);

/* A call whose grid is [batch, points, coordinates]. Only the gradient of the grid needs `x`. */
typedef struct grid_call {
    const tn_attrs *attrs;
    const tn_tensor *x, *grid;
    tn_shape shape; /* of x */
} grid_call;

/* How many elements of a plane each point reads. */
int64_t grid_sample_taps(const grid_call *call);

/* The gradients of x and of the grid, from g [batch, channels, points]. The second is not for
 * `nearest`, where it is 0. */
tn_tensor *grid_sample_input_gradient(const grid_call *call, const tn_tensor *g);
tn_tensor *grid_sample_grid_gradient(const grid_call *call, const tn_tensor *g);

#endif
