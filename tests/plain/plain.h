/* A correct backend of plain loops on heap memory, with two devices. With `kernels = basic` it has
 * only the kernels from which the core composes the others. */
#ifndef TESTS_PLAIN_H
#define TESTS_PLAIN_H

#include "loops/loops.h"

extern const tn_plugin plain_plugin;

tn_status plain_list_kernels(tn_device *device, bool basic_only);

#endif
