/* The cases that are made from a form. The sample of each is the row of that form. */
#ifndef CLI_CHECK_FORM_CASES_H
#define CLI_CHECK_FORM_CASES_H

#include "check/cases/cases.h"

/* shapes.c: calls of random sizes and attributes, small ones and large ones. */
tn_status case_drawn(const device_pair *pair, const check_case *c, rng *random);
tn_status case_drawn_large(const device_pair *pair, const check_case *c, rng *random);

/* shapes.c: each size in turn takes many values, and then some of those again. */
tn_status case_sizes(const device_pair *pair, const check_case *c, rng *random);

/* pairs.c: calls that follow each other, and differ in one thing alone. */
tn_status case_pairs(const device_pair *pair, const check_case *c, rng *random);

/* reuse.c: the same call again, after an input's buffer has got other contents or another view. */
tn_status case_reused(const device_pair *pair, const check_case *c, rng *random);

/* repeats.c: the same few calls very often, on one thread and on several. */
tn_status case_repeats(const device_pair *pair, const check_case *c, rng *random);
tn_status case_races(const device_pair *pair, const check_case *c, rng *random);

#endif
