#include "check/calls/op_values.h"

/* Each op gets the values on which a fault shows best. An op without a row gets its family's, and a
 * family without one gets VALUES_MIXED. */
/* clang-format off */
static const distribution by_op[TN_OP_COUNT] = {
    [TN_OP_SUM] = VALUES_UNIT, [TN_OP_CUMSUM] = VALUES_UNIT, [TN_OP_MEAN] = VALUES_UNIT,
    [TN_OP_VAR] = VALUES_UNIT, [TN_OP_AVG_POOL2D] = VALUES_UNIT, [TN_OP_AVG_POOL] = VALUES_UNIT,
    [TN_OP_PROD] = VALUES_FACTORS, [TN_OP_CUMPROD] = VALUES_FACTORS,
    [TN_OP_ANY] = VALUES_RARELY_TRUE, [TN_OP_ALL] = VALUES_RARELY_FALSE,
    [TN_OP_INDEX_ADD] = VALUES_FEW, [TN_OP_SCATTER] = VALUES_FEW, [TN_OP_SCATTER_ND] = VALUES_FEW,
};

static const distribution by_family[] = {
    [TN_FAMILY_CAST] = VALUES_ROUNDING, [TN_FAMILY_NONZERO] = VALUES_RARELY_TRUE,
    [TN_FAMILY_MATMUL] = VALUES_UNIT, [TN_FAMILY_LINEAR] = VALUES_UNIT,
    [TN_FAMILY_CONV] = VALUES_UNIT, [TN_FAMILY_NORM] = VALUES_UNIT,
    [TN_FAMILY_ATTENTION] = VALUES_UNIT, [TN_FAMILY_ATTENTION_UP_TO] = VALUES_UNIT,
    [TN_FAMILY_ROPE] = VALUES_UNIT, [TN_FAMILY_INDEX_ASSIGN] = VALUES_BITS,
    [TN_FAMILY_MATMUL_INT8] = VALUES_BITS, [TN_FAMILY_CONV_INT8] = VALUES_BITS,
    [TN_FAMILY_CONV_GRADIENT] = VALUES_UNIT, [TN_FAMILY_POOL_GRADIENT] = VALUES_UNIT,
    [TN_FAMILY_ATTENTION_GRADIENT] = VALUES_UNIT, [TN_FAMILY_CONV_ND] = VALUES_UNIT,
    [TN_FAMILY_RESIZE] = VALUES_UNIT, [TN_FAMILY_GRID_SAMPLE] = VALUES_UNIT,
    [TN_FAMILY_CHANNEL_NORM] = VALUES_UNIT,
    [TN_FAMILY_COPY] = VALUES_BITS, [TN_FAMILY_JOIN] = VALUES_BITS, [TN_FAMILY_VIEW] = VALUES_BITS,
};
/* clang-format on */

static distribution distribution_of(const tn_op_info *op, tn_dtype dtype)
{
    if (by_op[op->op] != VALUES_MIXED) {
        return by_op[op->op];
    }
    /* With bools at even odds, every long line would have the same largest and smallest value. */
    if (dtype == TN_BOOL && op->family == TN_FAMILY_REDUCE) {
        return op->op == TN_OP_MIN ? VALUES_RARELY_FALSE : VALUES_RARELY_TRUE;
    }
    /* Such a composition may add up a whole line, and its bound is stated for terms of about 1. */
    if (op->composite && (op->family == TN_FAMILY_REDUCE || op->family == TN_FAMILY_ALONG)) {
        return VALUES_UNIT;
    }
    bool listed = op->family < sizeof by_family / sizeof by_family[0];
    return listed ? by_family[op->family] : VALUES_MIXED;
}

value_spec op_values(const tn_op_info *op, tn_dtype dtype)
{
    return (value_spec){.dtype = dtype,
                        .distribution = distribution_of(op, dtype),
                        .gated = op->composite || op->op == TN_OP_SILU || op->op == TN_OP_GELU};
}

/* clang-format off */
#define ORDERS {EDGE_TIES, EDGE_SPRINKLED, EDGE_RISING, EDGE_FAR_BELOW}
#define LOGITS {EDGE_FAR_ABOVE, EDGE_FAR_BELOW, EDGE_RISING, EDGE_MASKED_ROWS}
#define MOMENTS {EDGE_FAR_ABOVE, EDGE_SPRINKLED}
#define SPECIALS {EDGE_PAIRS, EDGE_MAGNITUDES}
#define INDICES {EDGE_INDEX_HIGH, EDGE_INDEX_LOW}

enum { MOST_EDGES = 4 };

static const edge_case edges_by_op[TN_OP_COUNT][MOST_EDGES] = {
    [TN_OP_MAX] = ORDERS, [TN_OP_MIN] = ORDERS, [TN_OP_SORT] = ORDERS, [TN_OP_ARGSORT] = ORDERS,
    [TN_OP_TOPK] = ORDERS, [TN_OP_SOFTMAX] = LOGITS, [TN_OP_LOG_SOFTMAX] = LOGITS,
    [TN_OP_SUM] = MOMENTS, [TN_OP_CUMSUM] = MOMENTS, [TN_OP_MEAN] = MOMENTS, [TN_OP_VAR] = MOMENTS,
};

static const edge_case edges_by_family[][MOST_EDGES] = {
    [TN_FAMILY_MAP] = SPECIALS, [TN_FAMILY_TEST] = SPECIALS, [TN_FAMILY_CLIP] = SPECIALS,
    [TN_FAMILY_ARG_REDUCE] = ORDERS, [TN_FAMILY_TAKE] = INDICES, [TN_FAMILY_GATHER] = INDICES,
    [TN_FAMILY_MATMUL] = {EDGE_SPRINKLED}, [TN_FAMILY_LINEAR] = {EDGE_SPRINKLED},
    [TN_FAMILY_NORM] = {EDGE_FAR_ABOVE, EDGE_TINY, EDGE_SPRINKLED},
    [TN_FAMILY_ATTENTION] = {EDGE_MASKED_ROWS}, [TN_FAMILY_ATTENTION_UP_TO] = {EDGE_MASKED_ROWS},
    [TN_FAMILY_POOL] = {EDGE_FAR_BELOW, EDGE_SPRINKLED},
    [TN_FAMILY_POOL_ND] = {EDGE_FAR_BELOW, EDGE_SPRINKLED},
    [TN_FAMILY_LOSS] = {EDGE_FAR_ABOVE, EDGE_SPREAD, EDGE_INDEX_HIGH},
    [TN_FAMILY_MATMUL_INT8] = {EDGE_LIMITS}, [TN_FAMILY_CONV_INT8] = {EDGE_LIMITS},
};
/* clang-format on */

edge_case op_any_edge(const tn_op_info *op, rng *random)
{
    const edge_case *edges = edges_by_op[op->op];
    if (!edges[0] && op->family < sizeof edges_by_family / sizeof edges_by_family[0]) {
        edges = edges_by_family[op->family];
    }
    int count = 1;
    while (count < MOST_EDGES && edges[count]) {
        count++;
    }
    return edges[rng_below(random, count)];
}
