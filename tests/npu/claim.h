/* Which nodes the NPU wants. */
#ifndef NPU_CLAIM_H
#define NPU_CLAIM_H

#include "instance.h"

tn_dtype_set claim_dtypes(const tn_context *at, tn_op op);
tn_precision claim_precision(const tn_context *at, tn_op op, tn_dtype dtype);
tn_status claim_nodes(const tn_context *at, const tn_subgraph *offer);

#endif
