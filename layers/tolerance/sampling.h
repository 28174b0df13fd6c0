/* The bounds of resize, grid_sample, batch_norm and scatter_nd. */
#ifndef LAYERS_TOLERANCE_SAMPLING_H
#define LAYERS_TOLERANCE_SAMPLING_H

#include "tolerance/measurement.h"

tn_status measure_resize(const measurement *m);
tn_status measure_grid_sample(const measurement *m);
tn_status measure_batch_norm(const measurement *m);
tn_status measure_tuple_reduction(const measurement *m);

#endif
