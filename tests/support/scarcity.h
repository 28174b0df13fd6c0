/* Makes one allocation of the whole process fail. A test that lists support/scarcity.c among its
 * sources gets its malloc and the other functions that allocate. */
#ifndef TESTS_SCARCITY_H
#define TESTS_SCARCITY_H

#include <stdbool.h>

/* Lets `count` allocations of this thread through, and fails the next. */
void fail_allocation_after(long count);

/* Ends that, and tells whether an allocation did fail. */
bool allocation_failed(void);

/* If it is set, it is asked about every allocation of every thread. */
extern bool (*allocation_is_refused)(void);

#endif
