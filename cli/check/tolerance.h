/* How close to the reference each op must come, and on which data it is judged. */
#ifndef CLI_CHECK_TOLERANCE_H
#define CLI_CHECK_TOLERANCE_H

#include "check/data/values.h"

#include <tenon/tenon.h>

typedef enum match {
    MATCH_UNSET,
    MATCH_SHAPE,  /* the elements are undefined */
    MATCH_BITS,   /* a NaN's payload too */
    MATCH_SIGNED, /* the same value, and the same sign of a zero; any NaN is as good as another */
    MATCH_VALUE,  /* the same value */
    MATCH_NEAR,   /* within relative * |expected| + floor, both in epsilons of the compute type */
    MATCH_SUM     /* the same, with a floor for each term that was added */
} match;

typedef struct tolerance {
    match match;
    int16_t relative, floor;
    distribution distribution;
} tolerance;

tolerance tolerance_of(const tn_op_info *op);

/* The index of the first of `count` elements that is not close enough, or -1. `wrong` receives how
 * many are not. Ints and bools are always exact. */
int64_t tolerance_compare(const tolerance *rule, tn_dtype dtype, int64_t terms,
                          const uint8_t *expected, const uint8_t *got, int64_t count,
                          int64_t *wrong);

/* The rule in words. */
void tolerance_describe(const tolerance *rule, char *text, size_t size);

#endif
