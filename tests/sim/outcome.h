/* Runs what the stand-in may end the process for. */
#ifndef SIM_OUTCOME_H
#define SIM_OUTCOME_H

#include "support/expect.h"

/* A child process that calls `function` exits with `outcome`, or if that is negative dies of that
 * signal. `message` is a part of what it printed. */
void assert_outcome(int (*function)(int), int argument, int outcome, const char *message);

#endif
