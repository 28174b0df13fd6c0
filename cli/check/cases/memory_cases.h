/* The cases for a plugin's memory functions. */
#ifndef CLI_CHECK_MEMORY_CASES_H
#define CLI_CHECK_MEMORY_CASES_H

#include "check/cases/cases.h"

/* The last row's name is NULL. */
extern const named_case memory_cases[];

#endif
