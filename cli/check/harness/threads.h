/* Running a case on several threads at once. */
#ifndef CLI_CHECK_THREADS_H
#define CLI_CHECK_THREADS_H

#include "check/cases/cases.h"

typedef tn_status (*thread_fn)(void *context, int thread);

/* Runs `work` on four threads that start together, and gives the first failure of any of them. */
tn_status threads_run(thread_fn work, void *context);

/* Each thread runs the case a few times, with a random generator of its own. */
tn_status run_on_threads(case_fn run, const device_pair *pair, const check_case *c, rng *random);

#endif
