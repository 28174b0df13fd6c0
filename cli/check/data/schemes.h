/* The two parts of a quantized operand. The suite makes them up itself, so that no case but
 * quantize's own depends on a quantize kernel. */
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

/* For a tensor of this shape that is quantized along its last axis. */
tn_shape scheme_values_shape(tn_scheme scheme, tn_shape shape);
tn_shape scheme_scales_shape(int64_t block, tn_shape shape);

/* Any values that the scheme allows, in zeroed memory. */
void scheme_fill_values(tn_scheme scheme, tn_shape shape, rng *random, uint8_t *data);

/* Scales under which no element is above 1; or if `extreme`, of any size, and NaN among them. */
void scheme_fill_scales(tn_scheme scheme, bool extreme, rng *random, uint8_t *data, int64_t count);

#endif
