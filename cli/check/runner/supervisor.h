/* Runs the cases in a worker process, and starts another whenever one crashes or hangs. This
 * process never opens a device, because a GPU driver does not survive a fork. */
#ifndef CLI_CHECK_SUPERVISOR_H
#define CLI_CHECK_SUPERVISOR_H

#include "check/runner/worker.h"

#include <jansson.h>

typedef struct result {
    outcome outcome;
    tn_route route;
    double seconds;
    char *message;            /* NULL for a case that passed or did not run */
    char *listing;            /* the program that failed, or NULL */
    char *call, *call_before; /* the op's call that failed and the one before it, or NULL */
    /* For a failure: the case from which a new process must start for this one to fail again. */
    int32_t needs_from;
} result;

typedef struct check_run {
    worker_job work;
    double timeout; /* seconds for one call */

    json_t *opened;  /* the message for device/open, or NULL */
    result *results; /* one for each case */
    int32_t current; /* the case that is running, or that ran last */
    int32_t oldest;  /* the first case that the worker began, or 0 */
    double seconds;
} check_run;

/* The caller calls run_free. */
void run_case_list(check_run *r);
void run_free(check_run *r);

#endif
