/* Makes one allocation of the whole process fail. A test that lists support/scarcity.c among its
 * sources gets its malloc, calloc, realloc and aligned_alloc. */
#ifndef TESTS_SCARCITY_H
#define TESTS_SCARCITY_H

#include <stdbool.h>

/* Lets `count` allocations of this thread through, and fails the next. */
void fail_allocation_after(long count);

/* Ends that, and tells whether an allocation did fail. */
bool allocation_failed(void);

#endif
