/* Copies of bits: assign and contiguous. */
#ifndef CORE_ASSIGN_H
#define CORE_ASSIGN_H

#include "ops/request.h"

/* Writes `from`, which broadcasts to it, through the view `to`, as if it had been read first. A
 * temporary copy is left to the current scope. */
tn_status assign_elements(tn_device *device, const tn_tensor *to, const tn_tensor *from);

/* Runs an op of the COPY family. */
tn_status copy_run(op_request *request);

#endif
