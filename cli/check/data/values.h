/* The data that cases run on. */
#ifndef CLI_CHECK_VALUES_H
#define CLI_CHECK_VALUES_H

#include "check/data/dice.h"

#include <tenon/dtype.h>

/* Where ordinary values come from. Each op names the one under which its result says most. */
typedef enum source {
    SOURCE_MIXED,        /* many magnitudes, with whole numbers and halves among them */
    SOURCE_UNIT,         /* floats in [-1, 1), for ops that add many of them up */
    SOURCE_FEW,          /* small whole numbers: many ties, and sums that are exact */
    SOURCE_FACTORS,      /* values whose product neither overflows nor vanishes */
    SOURCE_RARELY_TRUE,  /* zeros, but for about one value in a run */
    SOURCE_RARELY_FALSE, /* the reverse */
    SOURCE_BITS,         /* any code */
    SOURCE_ROUNDING      /* values on and beside the rounding boundaries of narrower dtypes */
} source;

/* What a case does to the ordinary values. */
typedef enum twist {
    TWIST_NONE,
    TWIST_PAIRS,     /* every special value, against every other one in the next operand */
    TWIST_SPRINKLED, /* NaN or an infinity in about every other run; an int's extremes */
    TWIST_NAN_FIRST,
    TWIST_NAN_INSIDE, /* at a power of two */
    TWIST_NAN_LAST,
    TWIST_TIES,
    TWIST_MASKED, /* -inf here and there, but never first in a run */
    TWIST_HUGE,   /* near 1e30 */
    TWIST_ONES,
    TWIST_SPARSE, /* whole runs of zeros */
    TWIST_EVERY_CODE,
    TWIST_INDEX_HIGH, /* one index just past the end */
    TWIST_INDEX_LOW,  /* one just before the start, after wrapping */
    TWIST_INDEX_FAR   /* one that is in range only if it is cut to 32 bits */
} twist;

typedef struct value_plan {
    tn_dtype dtype;
    source source;
    twist twist;
    int64_t run;     /* how many elements make one result */
    int32_t operand; /* its place among the inputs */
    /* The op is x times a gate that tends to 0, so far below 0 its result is the gate's rounding
     * error times x, and at -inf it is not settled. */
    bool gated;
} value_plan;

void values_fill(const value_plan *plan, dice *d, uint8_t *data, int64_t count);

typedef struct index_plan {
    tn_dtype dtype;
    twist twist;
    int64_t limit;
    /* If `inner` is not 0, each line of `along` indices, `inner` apart, names no place twice. */
    int64_t along, inner;
} index_plan;

void values_fill_indices(const index_plan *plan, dice *d, uint8_t *data, int64_t count);

#endif
