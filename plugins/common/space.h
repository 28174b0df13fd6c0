/* The elements of a fused chain, and where each view finds them. The CPU and GPU plugins share
 * this, and it stands on the plugin headers alone.
 *
 * Nodes of different shapes can share a chain if they have as many elements, so an element goes by
 * its row-major number. The space has the fewest axes along which every view has one stride. Here
 * and in the rest of a chain, the innermost axis comes first. */
#ifndef COMMON_SPACE_H
#define COMMON_SPACE_H

#include <tenon/plugin_graph.h>

enum { CHAIN_NO_SOURCE = -1 };

typedef struct chain_space {
    int64_t count;
    int32_t rank;                    /* at least 1 */
    int64_t starts[TN_MAX_RANK + 1]; /* the elements inside each axis, and then `count` */
    const tn_node *reduction;        /* or NULL */
    int64_t reduced_plane; /* with one, the elements inside the third axis of its result, or all */
} chain_space;

static inline int64_t chain_space_dim(const chain_space *space, int32_t axis)
{
    return space->starts[axis + 1] / space->starts[axis];
}

/* Finds the space of these nodes, in rising order. They are elementwise or reductions, except for
 * the `source`, whose result comes from outside the chain. False if taking each element through all
 * of them, apart from the other elements, would not do what they do in order. */
bool chain_find_space(chain_space *space, const tn_subgraph *graph, const int32_t *nodes,
                      int32_t count, int32_t source);

/* The strides of one of a node's views along the space's axes. For the result of a reduction they
 * are 0 along the reduced axes. */
void chain_find_strides(const chain_space *space, const tn_node *node, const tn_view *view,
                        int64_t *strides);

#endif
