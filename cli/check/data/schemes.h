/* The values and scales of a quantized operand. The suite generates both itself, so that only
 * quantize's own cases depend on a quantize kernel. */
#ifndef CLI_CHECK_SCHEMES_H
#define CLI_CHECK_SCHEMES_H

#include "check/data/rng.h"

#include <tenon/tenon.h>

/* The dtypes are those of the two parts, and are NONE without a scheme. */
typedef struct scheme_format {
    tn_scheme scheme;
    int32_t bits; /* of a value */
    tn_dtype values, scales;
    int64_t block;
} scheme_format;

/* `bits` is 0 for the default. An odd width has f32 scales where the scheme allows them, and nested
 * gets one of the two blocks that it has. */
scheme_format scheme_format_of(tn_scheme scheme, int32_t bits, int64_t block);

/* Whether it has values of 2 to 8 bits. */
bool scheme_has_widths(tn_scheme scheme);

/* For a tensor of this rank that is quantized along its last axis. */
tn_quantization scheme_quantization(scheme_format format, int32_t rank);

/* The shapes of the two parts, for a tensor of `shape` that is quantized along its last axis. */
tn_shape scheme_values_shape(scheme_format format, tn_shape shape);
tn_shape scheme_scales_shape(scheme_format format, tn_shape shape);

/* Fills zeroed memory with random values that the scheme allows. */
void scheme_fill_values(scheme_format format, tn_shape shape, rng *random, uint8_t *data);

/* Fills in scales that keep every element within 1. If `extreme`, they have any size instead, and
 * some are NaN. */
void scheme_fill_scales(scheme_format format, bool extreme, rng *random, uint8_t *data,
                        int64_t count);

#endif
