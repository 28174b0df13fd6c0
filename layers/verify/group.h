/* Checking a compiled group against its nodes, which run one by one on the host backend. */
#ifndef LAYERS_VERIFY_GROUP_H
#define LAYERS_VERIFY_GROUP_H

#include "groups.h"
#include "verify/compare.h"

/* Its tensors are on the host, and belong to the scope in which they were made. Each array has one
 * for each of the step's views. */
typedef struct group_check {
    const program_call *call;
    tn_device *host;
    tn_tensor **before; /* NULL for an output */
    tn_tensor **after;  /* NULL for a constant */
    difference found;
    int32_t wrong; /* the view whose elements differ, or -1 */
} group_check;

/* Each takes a group_check, and must run in a probe. The first copies the operands before the group
 * runs, and the second judges what they hold after it. */
tn_status group_check_begin(void *check);
tn_status group_check_end(void *check);

#endif
