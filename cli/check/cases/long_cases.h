/* Cases with more elements than a grid has threads, a float can count, or 32 bits can. They need no
 * host memory of that size, and the reference never sees more than a small part. */
#ifndef CLI_CHECK_LONG_CASES_H
#define CLI_CHECK_LONG_CASES_H

#include "check/cases/cases.h"

typedef struct long_sample {
    /* Its shapes are those of one tile. An input whose shape starts with `*` is that tile again and
     * again along its first axis, and so is the output. Without shapes, it is for case_needle. */
    sample row;
    int64_t count; /* the largest operand has more elements than this */
} long_sample;

/* Ends with a row whose name is NULL. */
extern const long_sample long_samples[];

/* The sample of these two is the row of a long sample. The second looks for the one element that is
 * not zero, near the end of a line. */
tn_status case_tiled(const device_pair *pair, const check_case *c, rng *random);
tn_status case_needle(const device_pair *pair, const check_case *c, rng *random);

#endif
