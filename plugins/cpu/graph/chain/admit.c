#include "admit.h"

/* A block is at most one plane of a reduction. With fewer elements, its kernel is faster. */
enum { FEWEST_REDUCED = 64 };

/* clang-format off */
#define MAP_OPS(X) \
    X(EXP) X(EXPM1) X(LOG) X(LOG1P) X(LOG2) X(SQRT) X(RSQRT) X(RECIP) X(SIN) X(COS) X(TAN) \
    X(ASIN) X(ACOS) X(ATAN) X(SINH) X(COSH) X(TANH) X(ASINH) X(ACOSH) X(ATANH) X(ERF) X(FLOOR) \
    X(CEIL) X(ROUND) X(TRUNC) X(ABS) X(NEG) X(SIGN) X(SQUARE) X(RELU) X(SIGMOID) X(SILU) \
    X(SOFTPLUS) X(NOT) X(ADD) X(SUB) X(MUL) X(DIV) X(FLOOR_DIV) X(REM) X(POW) X(MAXIMUM) \
    X(MINIMUM) X(ATAN2) X(AND) X(OR) X(XOR) X(SHL) X(SHR) X(LOG10) X(HYPOT) X(LOGADDEXP)
#define TEST_OPS(X) \
    X(ISNAN) X(ISINF) X(EQ) X(NE) X(LT) X(LE) X(GT) X(GE)
#define REDUCE_OPS(X) \
    X(SUM) X(PROD) X(MEAN) X(MAX) X(MIN) X(ANY) X(ALL) X(VAR)
/* clang-format on */

#define AS_MAP(op) [TN_OP_##op] = CHAIN_MAP,
#define AS_TEST(op) [TN_OP_##op] = CHAIN_TEST,
#define AS_REDUCTION(op) [TN_OP_##op] = CHAIN_REDUCTION,

chain_role chain_role_of(tn_op op)
{
    static const uint8_t roles[] = {[TN_OP_LEAKY_RELU] = CHAIN_MAP_WITH_ATTRIBUTES,
                                    [TN_OP_GELU] = CHAIN_MAP_WITH_ATTRIBUTES,
                                    [TN_OP_CLIP] = CHAIN_MAP_WITH_ATTRIBUTES,
                                    [TN_OP_WHERE] = CHAIN_WHERE,
                                    [TN_OP_CAST] = CHAIN_CAST,
                                    [TN_OP_ASSIGN] = CHAIN_COPY,
                                    MAP_OPS(AS_MAP) TEST_OPS(AS_TEST) REDUCE_OPS(AS_REDUCTION)};
    return (size_t)op < CPU_COUNT_OF(roles) ? (chain_role)roles[op] : CHAIN_NO_ROLE;
}

tn_dtype_set chain_dtypes(tn_op op)
{
    const chain_role role = chain_role_of(op);
    const bool only_moves = role == CHAIN_WHERE || role == CHAIN_CAST || role == CHAIN_COPY;
    return role == CHAIN_NO_ROLE ? 0 : only_moves ? TN_DTYPES_UNPACKED : TN_DTYPES_ORDERED;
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
