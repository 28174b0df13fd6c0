/* The cases for a plugin's memory functions. The last row of each table has no name. */
#ifndef CLI_CHECK_MEMORY_CASES_H
#define CLI_CHECK_MEMORY_CASES_H

#include "check/cases/cases.h"

/* moves.c: uploads, downloads and copies, of whole buffers and of ranges. */
extern const named_case memory_move_cases[];

/* budget.c: memory that runs out, and memory that is not given back. */
extern const named_case memory_budget_cases[];

/* gigabytes.c: sizes and offsets that 32 bits cannot hold. */
extern const named_case memory_huge_cases[];

#endif
