/* Which nodes the CPU makes a chain of. */
#ifndef CPU_CHAIN_ADMIT_H
#define CPU_CHAIN_ADMIT_H

#include "chain.h"

/* What an op does in a chain. */
typedef enum chain_role {
    CHAIN_NO_ROLE,
    CHAIN_MAP,
    CHAIN_MAP_WITH_ATTRIBUTES,
    CHAIN_TEST,
    CHAIN_WHERE,
    CHAIN_CAST,
    CHAIN_COPY,
    CHAIN_REDUCTION
} chain_role;

/* Each op that a chain knows is named, so a new one has no role until it is given one. */
#define chain_role_of CPU_PER_ISA(chain_role_of)
chain_role chain_role_of(tn_op op);

/* The dtypes on which a chain runs an op. */
#define chain_dtypes CPU_PER_ISA(chain_dtypes)
tn_dtype_set chain_dtypes(tn_op op);

/* Whether a chain can hold this node. */
#define chain_takes CPU_PER_ISA(chain_takes)
bool chain_takes(const tn_node *node);

/* chain_find_space, for nodes that a chain can hold and that gain by it. */
#define chain_admit CPU_PER_ISA(chain_admit)
bool chain_admit(chain_space *space, const tn_subgraph *graph, const int32_t *nodes, int32_t count,
                 int32_t source);

#endif
