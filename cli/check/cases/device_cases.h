/* The cases for a backend as a whole. */
#ifndef CLI_CHECK_DEVICE_CASES_H
#define CLI_CHECK_DEVICE_CASES_H

#include "check/cases/cases.h"

/* The last row's name is NULL. */
extern const named_case device_cases[];

#endif
