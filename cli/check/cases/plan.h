/* The list of cases. It comes from the op table and the recipes alone, so making it opens no
 * device. */
#ifndef CLI_CHECK_PLAN_H
#define CLI_CHECK_PLAN_H

#include "check/cases/cases.h"

/* The first case is device/open and the last device/close, whatever the filter. They have no
 * function: they stand for the worker's start and end. */
typedef struct plan {
    check_case *cases;
    int32_t count, capacity;
} plan;

/* `filter` is as for filter_selects. A quick plan has no large operands, and mixed layouts alone.
 */
void plan_make(plan *p, const char *filter, bool quick);
void plan_free(plan *p);

/* The length of a name's first part: the op, "memory" or "device". */
int case_group_length(const char *name);

#endif
