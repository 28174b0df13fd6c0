/* What is not here is composed by the core, as silu, var and rms_norm are, or runs on the host, as
 * sorts, scans, pools and normal values do. */
#include "ops/ops.h"

#define TRUTHS TN_DTYPE_BIT(TN_BOOL)
#define REAL_MAP                                                                                   \
    {                                                                                              \
        NPU_REALS, map_fits, map_run, false                                                        \
    }
#define NUMBER_MAP                                                                                 \
    {                                                                                              \
        NPU_NUMBERS, map_fits, map_run, false                                                      \
    }
#define LOGIC                                                                                      \
    {                                                                                              \
        NPU_INTS | TRUTHS, map_fits, map_run, false                                                \
    }
#define COMPARISON                                                                                 \
    {                                                                                              \
        NPU_ORDERED, map_fits, compare_run, false                                                  \
    }
#define RULE(dtypes, name)                                                                         \
    {                                                                                              \
        dtypes, name##_fits, name##_run, false                                                     \
    }

/* clang-format off */
static const op_rule rules[TN_OP_COUNT] = {
    [TN_OP_EXP] = REAL_MAP, [TN_OP_LOG] = REAL_MAP, [TN_OP_SQRT] = REAL_MAP, [TN_OP_SIN] = REAL_MAP,
    [TN_OP_COS] = REAL_MAP, [TN_OP_TANH] = REAL_MAP, [TN_OP_ERF] = REAL_MAP,
    [TN_OP_FLOOR] = REAL_MAP, [TN_OP_SIGMOID] = REAL_MAP, [TN_OP_GELU] = REAL_MAP,
    [TN_OP_DIV] = REAL_MAP, [TN_OP_POW] = REAL_MAP,
    [TN_OP_ABS] = NUMBER_MAP, [TN_OP_NEG] = NUMBER_MAP, [TN_OP_RELU] = NUMBER_MAP,
    [TN_OP_ADD] = NUMBER_MAP, [TN_OP_SUB] = NUMBER_MAP, [TN_OP_MUL] = NUMBER_MAP,
    [TN_OP_MAXIMUM] = NUMBER_MAP, [TN_OP_MINIMUM] = NUMBER_MAP,
    [TN_OP_NOT] = LOGIC, [TN_OP_AND] = LOGIC, [TN_OP_OR] = LOGIC,
    [TN_OP_EQ] = COMPARISON, [TN_OP_NE] = COMPARISON, [TN_OP_LT] = COMPARISON,
    [TN_OP_LE] = COMPARISON, [TN_OP_GT] = COMPARISON, [TN_OP_GE] = COMPARISON,
    [TN_OP_WHERE] = {NPU_ORDERED, map_fits, where_run, false},
    [TN_OP_CAST] = {NPU_ORDERED, map_fits, cast_run, false},
    [TN_OP_ASSIGN] = {TN_DTYPES_UNPACKED, map_fits, cast_run, true},

    [TN_OP_SUM] = RULE(NPU_ORDERED, reduce), [TN_OP_MAX] = RULE(NPU_ORDERED, reduce),
    [TN_OP_ARGMAX] = RULE(NPU_ORDERED, reduce),
    [TN_OP_SOFTMAX] = RULE(NPU_REALS, softmax), [TN_OP_LAYER_NORM] = RULE(NPU_REALS, layer_norm),
    [TN_OP_CROSS_ENTROPY] = RULE(NPU_REALS, cross_entropy),

    [TN_OP_TAKE] = RULE(TN_DTYPES_UNPACKED, take), [TN_OP_INDEX_ADD] = RULE(NPU_REALS, take),
    [TN_OP_GATHER] = RULE(TN_DTYPES_UNPACKED, gather), [TN_OP_SCATTER] = RULE(NPU_REALS, gather),
    [TN_OP_INDEX_ASSIGN] = {TN_DTYPES_UNPACKED, index_assign_fits, index_assign_run, true},
    [TN_OP_CONCAT] = RULE(TN_DTYPES_UNPACKED, concat),

    [TN_OP_MATMUL] = RULE(NPU_REALS | TN_DTYPES_QUANTIZED, product),
    [TN_OP_LINEAR] = RULE(NPU_REALS | TN_DTYPES_QUANTIZED, product),
    [TN_OP_MATMUL_INT8] = RULE(TN_DTYPE_BIT(TN_I8) | TN_DTYPE_BIT(TN_U8), int8_product),
    [TN_OP_DEQUANTIZE] = RULE(TN_DTYPES_QUANTIZED, dequantize),
    [TN_OP_CONV2D] = RULE(NPU_REALS, convolution), [TN_OP_ATTENTION] = RULE(NPU_REALS, attention),
    [TN_OP_ATTENTION_UP_TO] = RULE(NPU_REALS, attention), [TN_OP_ROPE] = RULE(NPU_REALS, rope),
    [TN_OP_UNIFORM_FROM] = RULE(NPU_REALS, uniform),
};
/* clang-format on */

const op_rule *rule_of(tn_op op)
{
    return &rules[(uint32_t)op < TN_OP_COUNT ? op : TN_OP_NONE];
}
