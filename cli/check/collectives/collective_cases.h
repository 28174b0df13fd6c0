/* The cases for an engine of collectives. */
#ifndef CLI_CHECK_COLLECTIVE_CASES_H
#define CLI_CHECK_COLLECTIVE_CASES_H

#include "check/cases/case_list.h"

void collective_cases_add(case_list *list);

/* The function of each of them. */
tn_status case_collective(const device_pair *pair, const check_case *c, rng *random);

bool collective_case_applies(const device_pair *pair, const check_case *c);

#endif
