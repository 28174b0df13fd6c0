/* The bounds of the gradients of conv2d and the pools, each of whose results is a sum. */
#ifndef LAYERS_TOLERANCE_GRADIENTS_H
#define LAYERS_TOLERANCE_GRADIENTS_H

#include "tolerance/measurement.h"

tn_status measure_window_gradient(const measurement *m);

#endif
