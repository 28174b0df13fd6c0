/* The values and scales of a quantized operand. The suite generates both itself, so that only
 * quantize's own cases depend on a quantize kernel. */
#ifndef CLI_CHECK_SCHEMES_H
#define CLI_CHECK_SCHEMES_H

#include "check/data/rng.h"

#include <tenon/tenon.h>

typedef struct scheme_facts {
    int32_t bits; /* of a value */
    tn_dtype values, scales;
} scheme_facts;

/* Without a scheme, the dtypes are NONE. */
scheme_facts scheme_facts_of(tn_scheme scheme);

/* The shapes of the two parts, for a tensor of `shape` that is quantized along its last axis. */
tn_shape scheme_values_shape(tn_scheme scheme, tn_shape shape);
tn_shape scheme_scales_shape(int64_t block, tn_shape shape);

/* Fills zeroed memory with random values that the scheme allows. */
void scheme_fill_values(tn_scheme scheme, tn_shape shape, rng *random, uint8_t *data);

/* Fills in scales that keep every element within 1. If `extreme`, they have any size instead, and
 * some are NaN. */
void scheme_fill_scales(tn_scheme scheme, bool extreme, rng *random, uint8_t *data, int64_t count);

#endif
