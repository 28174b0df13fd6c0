/* The list of cases. It comes from tables alone, so making it opens no device. */
#ifndef CLI_CHECK_CASE_LIST_H
#define CLI_CHECK_CASE_LIST_H

#include "check/cases/cases.h"

typedef struct case_choice {
    const char *filter; /* as for filter_selects */
    bool quick;         /* it leaves out what is large or long, and has only the mixed layout */
    bool huge;
} case_choice;

/* The first case is device/open and the last device/close, whatever the filter. They have no
 * function: they stand for the worker's start and end. */
typedef struct case_list {
    check_case *cases;
    int32_t count, capacity;
    case_choice choice;
} case_list;

void case_list_make(case_list *list, case_choice choice);

/* Adds a case under this name, if the list's choice includes it. */
void case_list_add(case_list *list, check_case c, const char *format, ...) TN_PRINTF(3);

void case_list_free(case_list *list);

/* Drops the cases before the one named `from` and after the one named `to`. Either may be NULL. It
 * gives false if they are not in the list, in that order. */
bool case_list_cut(case_list *list, const char *from, const char *to);

/* The length of a name's first part: the op, "memory", "graph" or "device". */
int case_group_length(const char *name);

/* The first of the cases around this one whose names have the same first part. */
int32_t case_group_start(const case_list *list, int32_t index);

#endif
