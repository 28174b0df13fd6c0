/* Finding the custom op that a name stands for on a device. */
#ifndef CORE_OP_SEARCH_H
#define CORE_OP_SEARCH_H

#include "runtime/device/custom_ops.h"

/* The op of the device's backend, of the program, of the host backend, or one of another backend
 * that has a composition. To find the last it may load a plugin. NULL with an error. */
const custom_op *custom_op_for(tn_device *device, const char *name);

#endif
