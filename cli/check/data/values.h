/* The data that cases run on. */
#ifndef CLI_CHECK_VALUES_H
#define CLI_CHECK_VALUES_H

#include "check/data/rng.h"

#include <tenon/dtype.h>

/* Where ordinary values come from. Each op names the one under which its result says most. */
typedef enum distribution {
    VALUES_MIXED,        /* many magnitudes, with whole numbers and halves among them */
    VALUES_UNIT,         /* floats in [-1, 1), for ops that add many of them up */
    VALUES_FEW,          /* small whole numbers: many ties, and sums that are exact */
    VALUES_FACTORS,      /* values whose product neither overflows nor vanishes */
    VALUES_RARELY_TRUE,  /* zeros, but for about one value in a run */
    VALUES_RARELY_FALSE, /* the reverse */
    VALUES_BITS,         /* any code */
    VALUES_ROUNDING      /* values on and beside the rounding boundaries of narrower dtypes */
} distribution;

/* What a case does to the ordinary values. */
typedef enum edge_case {
    EDGE_NONE,
    EDGE_PAIRS,     /* every special value, against every other one in the next operand */
    EDGE_SPRINKLED, /* NaN or an infinity in about every other run; an int's extremes */
    EDGE_NAN_FIRST,
    EDGE_NAN_INSIDE, /* at a power of two */
    EDGE_NAN_LAST,
    EDGE_TIES,
    EDGE_MASKED, /* -inf here and there, but never first in a run */
    EDGE_HUGE,   /* near 1e30 */
    EDGE_ONES,
    EDGE_SPARSE, /* whole runs of zeros */
    EDGE_EVERY_CODE,
    EDGE_INDEX_HIGH, /* one index just past the end */
    EDGE_INDEX_LOW,  /* one just before the start, after wrapping */
    EDGE_INDEX_FAR   /* one that is in range only if it is cut to 32 bits */
} edge_case;

typedef struct value_spec {
    tn_dtype dtype;
    distribution distribution;
    edge_case edge;
    int64_t terms;   /* how many elements make one result */
    int32_t operand; /* its place among the inputs */
    /* The op is x times a gate that tends to 0, so far below 0 its result is the gate's rounding
     * error times x, and at -inf it is not settled. */
    bool gated;
} value_spec;

void values_fill(const value_spec *spec, rng *random, uint8_t *data, int64_t count);

typedef struct index_spec {
    tn_dtype dtype;
    edge_case edge;
    int64_t limit;
    /* If `inner` is not 0, each line of `along` indices, `inner` apart, names no place twice. */
    int64_t along, inner;
} index_spec;

void values_fill_indices(const index_spec *spec, rng *random, uint8_t *data, int64_t count);

#endif
