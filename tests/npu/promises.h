/* Checks of what <tenon/plugin_graph.h> promises about a subgraph. */
#ifndef NPU_PROMISES_H
#define NPU_PROMISES_H

#include "instance.h"

tn_status check_offer(instance *npu, const tn_subgraph *offer);

/* Whether each op's shapes fit is left to the compiler. */
tn_status check_group(instance *npu, const tn_subgraph *group);

#endif
