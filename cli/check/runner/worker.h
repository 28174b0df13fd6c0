/* The child process, which alone opens the device, and what it tells its parent. */
#ifndef CLI_CHECK_WORKER_H
#define CLI_CHECK_WORKER_H

#include "check/cases/case_list.h"

typedef enum outcome {
    OUTCOME_UNCLAIMED, /* the device does not offer it, or another case stands for it */
    OUTCOME_PASSED,
    OUTCOME_FAILED,
    OUTCOME_SKIPPED, /* this call needs a forbidden fallback, or a dtype that the device lacks */
    OUTCOME_NOT_RUN, /* its op had crashed or hung already */
    OUTCOME_COUNT
} outcome;

typedef struct worker_job {
    const arguments *given;
    const char *library; /* a path with a slash, or NULL */
    const case_list *list;
    uint64_t seed;
    int32_t first, last;         /* the cases to run, apart from device/open and device/close */
    bool abandoned[TN_OP_COUNT]; /* ops whose cases are not to be run */
    bool graphs_abandoned;
} worker_job;

/* Sends the parent a JSON object when each case begins, with its `index` and `route`. When the case
 * ends it sends another, which also has `outcome`, `seconds`, `text`, `listing`, `call` and
 * `before`. The one for device/open also has `device`, `model` and `reference`. The worker returns
 * early if the device does not open, or is lost. */
void worker_run(const worker_job *work);

#endif
