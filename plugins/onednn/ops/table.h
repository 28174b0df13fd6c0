/* Which ops the backend takes, and at which precision level. */
#ifndef ONEDNN_TABLE_H
#define ONEDNN_TABLE_H

#include "compile/builder.h"

tn_dtype_set ops_dtypes(const tn_context *at, tn_op op);
tn_dtype_set ops_to_dtypes(const tn_context *at, tn_op op, tn_dtype dtype);
tn_precision ops_precision(const tn_context *at, tn_op op, tn_dtype dtype);
bool ops_takes(void *context, const tn_subgraph *offer, int32_t node);

/* Adds the steps of the node that the builder has come to. */
void ops_add_steps(builder *b);

#endif
