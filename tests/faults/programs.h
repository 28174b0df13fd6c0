/* Work for a sweep: each of these records a graph, compiles it and runs it. */
#ifndef TESTS_FAULTS_PROGRAMS_H
#define TESTS_FAULTS_PROGRAMS_H

#include "sweep.h"

/* A few ops with a weight, which run both ways, and often enough to be captured. */
bool small_program(tn_runtime *runtime, tn_device *device);

/* Ops that the passes raise, fold, merge and drop, and a quantized weight. */
bool rewritten_program(tn_runtime *runtime, tn_device *device);

/* A step of training, with its gradients recorded and its weight as state. */
bool training_program(tn_runtime *runtime, tn_device *device);

/* Eager ops on one weight, often enough for it to be packed. */
bool eager_ops(tn_runtime *runtime, tn_device *device);

#endif
