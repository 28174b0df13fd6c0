/* Running a case on several threads at once. */
#ifndef CLI_CHECK_THREADS_H
#define CLI_CHECK_THREADS_H

#include "check/cases/cases.h"

/* Each thread has a random generator of its own. Gives the first failure of any of them. */
tn_status run_on_threads(case_fn run, const device_pair *pair, const check_case *c, rng *random);

#endif
