/* The elements of a chain, and where each view finds them.
 *
 * Nodes of different shapes can share a chain if they have as many elements, so an element goes by
 * its row-major number. The space has the fewest axes along which every view has one stride. Here
 * and in the rest of a chain, the innermost axis comes first. */
#ifndef CPU_CHAIN_SPACE_H
#define CPU_CHAIN_SPACE_H

#include "chain.h"

typedef struct chain_space {
    int64_t count;
    int32_t rank;                    /* at least 1 */
    int64_t starts[TN_MAX_RANK + 1]; /* the elements inside each axis, and then `count` */
    const tn_node *reduction;        /* or NULL */
} chain_space;

static inline int64_t chain_space_dim(const chain_space *space, int32_t axis)
{
    return space->starts[axis + 1] / space->starts[axis];
}

/* The op's family, or NONE for a custom op. */
#define chain_family CPU_PER_ISA(chain_family)
tn_op_family chain_family(tn_op op);

/* The dtypes on which a chain runs an op. */
#define chain_dtypes CPU_PER_ISA(chain_dtypes)
tn_dtype_set chain_dtypes(tn_op op);

/* Whether a chain can hold this node. */
#define chain_takes CPU_PER_ISA(chain_takes)
bool chain_takes(const tn_node *node);

/* Finds the space of these nodes. False if they cannot be one chain. */
#define chain_find_space CPU_PER_ISA(chain_find_space)
bool chain_find_space(chain_space *space, const tn_subgraph *graph, const int32_t *nodes,
                      int32_t count, int32_t source);

/* The strides of one of a node's views along the space's axes. For the result of a reduction they
 * are 0 along the reduced axes. */
#define chain_find_strides CPU_PER_ISA(chain_find_strides)
void chain_find_strides(const chain_space *space, const tn_node *node, const tn_view *view,
                        int64_t *strides);

#endif
