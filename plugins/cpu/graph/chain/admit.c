#include "admit.h"

/* A block is at most one plane of a reduction. With fewer elements, its kernel is faster. */
enum { FEWEST_REDUCED = 64 };

tn_op_family chain_family(tn_op op)
{
#define OP_FAMILY(id, name, number, family, dtypes, inputs, attributes)                            \
    [number] = TN_FAMILY_##family,
    static const uint8_t families[TN_OP_COUNT] = {TN_OP_TABLE(OP_FAMILY)};
    return (uint32_t)op < TN_OP_COUNT ? (tn_op_family)families[op] : TN_FAMILY_NONE;
}

tn_dtype_set chain_dtypes(tn_op op)
{
    switch (chain_family(op)) {
    case TN_FAMILY_MAP:
    case TN_FAMILY_TEST:
    case TN_FAMILY_CLIP:
    case TN_FAMILY_REDUCE:
        return op == TN_OP_MISH ? 0 : TN_DTYPES_ORDERED; /* which has no kernel */
    case TN_FAMILY_WHERE:
    case TN_FAMILY_CAST:
        return TN_DTYPES_UNPACKED;
    default:
        return op == TN_OP_ASSIGN ? TN_DTYPES_UNPACKED : 0;
    }
}

bool chain_takes(const tn_node *node)
{
    const tn_dtype_set set = chain_dtypes(node->op);
    return cpu_dtype_in(node->dtype, set) && cpu_dtype_in(node->outputs[0]->layout->dtype, set);
}

bool chain_admit(chain_space *space, const tn_subgraph *graph, const int32_t *nodes, int32_t count,
                 int32_t source)
{
    for (int32_t i = 0; i < count; i++) {
        if (nodes[i] != source && !chain_takes(graph->nodes[nodes[i]])) {
            return false;
        }
    }
    return chain_find_space(space, graph, nodes, count, source) &&
           (!space->reduction || space->reduced_plane >= FEWEST_REDUCED ||
            space->count <= CPU_SMALL_COUNT);
}

bool cpu_chain_fuses(const tn_subgraph *graph, const int32_t *nodes, int32_t count, int32_t source)
{
    chain_space space;
    return chain_admit(&space, graph, nodes, count, source);
}
