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
    char *message; /* NULL for a case that passed or did not run */
    char *listing; /* the program that failed, or NULL */
} result;

typedef struct check_run {
    worker_job work;
    double timeout;                                               /* seconds for one case */
    void (*on_failure)(const struct check_run *r, int32_t index); /* may be NULL */

    json_t *opened;  /* the message for device/open, or NULL */
    result *results; /* one for each case */
    int32_t current; /* the case that is running, or that ran last */
    double seconds;
} check_run;

/* The caller calls run_free. */
void run_case_list(check_run *r);
void run_free(check_run *r);

#endif
