/* Which values each op is tested on. */
#ifndef CLI_CHECK_OP_VALUES_H
#define CLI_CHECK_OP_VALUES_H

#include "check/data/values.h"

#include <tenon/invoke.h>

/* Fills in the dtype, the distribution and `gated`. The other fields depend on the sample. */
value_spec op_values(const tn_op_info *op, tn_dtype dtype);

/* One of the edges that suit the op whatever its shapes, or EDGE_NONE if there is none. */
edge_case op_any_edge(const tn_op_info *op, rng *random);

#endif
