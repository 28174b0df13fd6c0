/* A run's results as JUnit XML. */
#ifndef CLI_CHECK_JUNIT_H
#define CLI_CHECK_JUNIT_H

#include "check/runner/supervisor.h"

#include <stdio.h>

void write_junit(const check_run *r, FILE *to);

#endif
