/* A correct backend of plain loops on heap memory, with two devices. With `kernels = basic` it has
 * only the kernels from which the core composes the others. */
#ifndef TESTS_PLAIN_H
#define TESTS_PLAIN_H

#include "loops/loops.h"

extern const tn_plugin plain_plugin;

/* Runs a call on the loop that the backend lists for it. */
tn_status plain_run(const tn_call *call);

/* Lists the kernels. If `instead` is not NULL, it stands in for the function of each. */
tn_status plain_list_kernels(tn_device *device, bool basic_only, tn_kernel_fn instead);

#endif
