/* A reduction that is put together from reductions of small parts of its input. */
#ifndef CORE_REDUCE_TREE_H
#define CORE_REDUCE_TREE_H

#include "ops/request.h"

/* For a REDUCE request in a frame, whose input no kernel can read in place. Each part is at most
 * `limit` bytes. It gives TN_DECLINED where slices of the result would serve better, or where the
 * device lacks a kernel that putting the parts together needs. */
tn_status reduce_as_tree(op_request *request, size_t limit);

#endif
