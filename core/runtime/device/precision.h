/* Counting the calls that need a precision level above strict. */
#ifndef CORE_DEVICE_PRECISION_H
#define CORE_DEVICE_PRECISION_H

#include "base/precision.h"

#include <tenon/kernel.h>

/* Counts one call whose results meet only the bounds of `level`. */
void precision_count(const tn_device *device, tn_precision level);

/* Stands in the table for a kernel that needs such a level, so that strict ones pay nothing. Its
 * data is that kernel's record. */
tn_status precision_run_counted(const tn_call *given);

#endif
