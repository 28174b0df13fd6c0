/* The cases for a backend as a whole. */
#ifndef CLI_CHECK_DEVICE_CASES_H
#define CLI_CHECK_DEVICE_CASES_H

#include "check/cases/cases.h"

/* The last row's name is NULL. */
extern const named_case device_cases[];

/* For each op that most often keeps state: queues a call on both devices, and then judges both. */
tn_status run_side_by_side(const device_pair *first, const device_pair *second, rng *random);

#endif
