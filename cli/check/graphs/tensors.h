/* Random tensors for the graph cases: inputs, constants and state. */
#ifndef CLI_CHECK_TENSORS_H
#define CLI_CHECK_TENSORS_H

#include "check/data/layouts.h"
#include "check/data/schemes.h"

typedef struct tensor_spec {
    tn_dtype dtype;
    tn_shape shape;
    double scale;  /* floats lie within this of zero; 0 stands for 1.5 */
    bool special;  /* some floats are NaN, infinite or zero instead */
    bool coarse;   /* floats have few enough digits for a device at `reduced` */
    int64_t limit; /* if not 0, the elements are indices into an axis of this length */
    bool distinct; /* and no index comes twice along the last axis */
    bool counts;   /* or they are counts instead, from 1 to the limit */
} tensor_spec;

/* The handles belong to the scope in which it was made. */
typedef struct placed_tensor {
    tensor_spec spec;
    placement place;
    tn_tensor *base, *view;
} placed_tensor;

/* Any layout. One that is written to is never a broadcast. */
layout layout_draw(rng *random, bool written);

/* Makes the tensor that `tensor->spec` describes. */
tn_status placed_make(placed_tensor *tensor, tn_device *device, layout kind, rng *random);

/* Gives it other values, at the same address. */
tn_status placed_refill(const placed_tensor *tensor, rng *random);

/* A matrix that is quantized along its rows, with elements within 1. */
tn_tensor *quantized_make(tn_device *device, tn_shape shape, scheme_format format, rng *random);

#endif
