/* Cases that put the inputs of an ordinary sample in unusual places. */
#ifndef CLI_CHECK_PLACED_CASES_H
#define CLI_CHECK_PLACED_CASES_H

#include "check/cases/cases.h"

/* For a device whose memory is the host's: each input ends at a page that cannot be read, and then
 * starts after one. A program that wraps its own memory or maps a file may have it so. */
tn_status case_fenced(const device_pair *pair, const check_case *c, rng *random);

/* The inputs lie at offsets that 32 bits cannot hold, and then the rows of the first lie that far
 * apart. */
tn_status case_far(const device_pair *pair, const check_case *c, rng *random);

#endif
