/* What the core does for index_assign, beside calling a kernel. */
#ifndef CORE_RUN_INDEX_ASSIGN_H
#define CORE_RUN_INDEX_ASSIGN_H

#include "ops/request.h"

/* Whether the write could change the indices or the values. */
bool index_assign_overlaps(const op_request *request);

/* Calls `route` with copies in place of the inputs that the write could change. It does not start a
 * new op, because beside a wrapped buffer even a copy may seem to overlap. */
tn_status index_assign_from_copies(op_request *request, tn_status (*route)(op_request *request));

/* For a device without the kernel: reads the indices, and makes one copy on the device for each run
 * of them. The composition goes over the whole destination, so this gives TN_DECLINED only if there
 * are many indices and the device can run that. The op never falls back. */
tn_status index_assign_by_slices(op_request *request);

#endif
