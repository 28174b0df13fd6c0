/* The data that cases run on. A "line" is the elements that make one result, such as a row that is
 * summed. */
#ifndef CLI_CHECK_VALUES_H
#define CLI_CHECK_VALUES_H

#include "check/data/rng.h"

#include <tenon/dtype.h>

/* How the ordinary values of an input are drawn. */
typedef enum distribution {
    VALUES_MIXED,        /* many magnitudes, with whole numbers and halves among them */
    VALUES_UNIT,         /* floats in [-1, 1), for ops that add many of them up */
    VALUES_FEW,          /* small whole numbers: many ties, and sums that are exact */
    VALUES_FACTORS,      /* values whose product neither overflows nor vanishes */
    VALUES_RARELY_TRUE,  /* zeros, except for about one value in each line */
    VALUES_RARELY_FALSE, /* about one zero in each line */
    VALUES_BITS,         /* any code */
    VALUES_ROUNDING      /* values on and beside the rounding boundaries of narrower dtypes */
} distribution;

/* The unusual values that a case puts among the ordinary ones, or in their place. */
typedef enum edge_case {
    EDGE_NONE,
    EDGE_PAIRS,     /* every special value, against every other one in the next operand */
    EDGE_SPRINKLED, /* NaN, an infinity or an int's extreme in about every other line */
    EDGE_NAN_FIRST,
    EDGE_NAN_INSIDE, /* at an index that is a power of two */
    EDGE_NAN_LAST,
    EDGE_NAN_UNUSED, /* in every key and value past attention's length */
    EDGE_TIES,
    EDGE_MASKED, /* -inf here and there, but never first in a line */
    EDGE_HUGE,   /* near 1e30 */
    EDGE_ONES,
    EDGE_SPARSE, /* mostly zeros, so that some lines have nothing else */
    EDGE_EVERY_CODE,
    EDGE_POISON, /* only NaN, infinities or an int's extremes, for what a kernel must not read */
    EDGE_MAGNITUDES,  /* floats of every size from 2^-40 to 2^40 */
    EDGE_MASKED_ROWS, /* lines that are -inf throughout, at the start, at the end, and not at all */
    /* These are for input 0 alone. */
    EDGE_FAR_ABOVE,  /* a mean that is far larger than the deviation */
    EDGE_FAR_BELOW,  /* the same below zero */
    EDGE_TINY,       /* so small that a norm's eps matters */
    EDGE_SPREAD,     /* so far apart that their exponentials overflow and vanish */
    EDGE_RISING,     /* lines that rise and fall in turn, so that the best value comes last */
    EDGE_LIMITS,     /* only an int dtype's largest and smallest values */
    EDGE_FARTHEST,   /* its value farthest from 0 in inputs 0 and 1, and its other limit in the rest
                      */
    EDGE_INDEX_HIGH, /* one index just past the end */
    EDGE_INDEX_LOW,  /* one just before the start, after wrapping */
    EDGE_INDEX_FAR   /* one that is in range only if it is cut to 32 bits */
} edge_case;

/* Whether the case puts in an index that is out of range, so that the op must fail. */
bool edge_is_bad_index(edge_case edge);

typedef struct value_spec {
    tn_dtype dtype;
    distribution distribution;
    edge_case edge;
    int64_t terms;   /* the length of a line */
    int32_t operand; /* its place among the inputs */
    /* The op may multiply x by a gate that tends to 0, as silu does. Far below 0 the result is then
     * mostly rounding error, and at -inf it is undefined, so such values are left out. */
    bool gated;
} value_spec;

void values_fill(const value_spec *spec, rng *random, uint8_t *data, int64_t count);

typedef struct index_spec {
    tn_dtype dtype;
    edge_case edge;
    int64_t limit;
    /* If `inner` is not 0, the indices form lines of `along` elements that lie `inner` apart, and
     * no line has the same index twice. */
    int64_t along, inner;
} index_spec;

void values_fill_indices(const index_spec *spec, rng *random, uint8_t *data, int64_t count);

#endif
