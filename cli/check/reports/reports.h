/* What a run found, as text and JSON. */
#ifndef CLI_CHECK_REPORTS_H
#define CLI_CHECK_REPORTS_H

#include "check/runner/supervisor.h"

/* Counts of cases by route and outcome. The cases about the device as a whole have no route. */
typedef struct tally {
    int32_t by_route[TN_ROUTE_FALLBACK + 1][OUTCOME_COUNT];
    int32_t total[OUTCOME_COUNT];
    double seconds;
} tally;

tally tally_cases(const check_run *r, int32_t first, int32_t end);

/* The index after the last case that belongs to the same op as case `first`. */
int32_t group_end(const case_list *list, int32_t first);

/* "device" for TN_ROUTE_NONE, else "native", "composed" or "fallback". */
const char *route_label(tn_route route);

/* A shell command that runs this case on the same data, after any earlier cases that its failure
 * needs. The caller frees it. */
char *repeat_command(const check_run *r, int32_t index);

void print_failure(const check_run *r, int32_t index);

/* Prints each failure after device/open, and then the counts. */
void print_summary(const check_run *r);
json_t *json_report(const check_run *r);

#endif
