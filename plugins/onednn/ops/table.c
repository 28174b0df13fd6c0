#include "ops/table.h"
#include "ops/ops.h"

#define F32 TN_DTYPE_BIT(TN_F32)
#define CAST_DTYPES                                                                                \
    (F32 | TN_DTYPE_BIT(TN_F16) | TN_DTYPE_BIT(TN_BF16) | TN_DTYPE_BIT(TN_I8) | TN_DTYPE_BIT(TN_U8))

typedef enum accuracy {
    ACCURACY_STRICT,
    /* The primitive is relaxed. On a strict device a guard, and its slow path, make up for that. */
    ACCURACY_GUARDED,
    ACCURACY_RELAXED,
    /* It is strict, and uses oneDNN's bf16 math mode on a device that allows that. */
    ACCURACY_PRODUCT
} accuracy;

typedef struct row {
    accuracy accuracy;
    dnnl_alg_kind_t algorithm;
    void (*steps)(builder *b);
    bool (*takes)(const tn_subgraph *offer, const tn_node *node); /* NULL for every node */
    tn_dtype_set dtypes;                                          /* 0 for f32 */
} row;

/* clang-format off */
#define FUNCTION(level) {ACCURACY_##level, .steps = function_steps, .takes = function_takes}
#define BINARY(level, name) {ACCURACY_##level, dnnl_binary_##name, .steps = binary_steps}
#define REDUCTION(level, name) \
    {ACCURACY_##level, dnnl_reduction_##name, .steps = reduction_steps, .takes = reduction_takes}
#define POOL(level, name) \
    {ACCURACY_##level, dnnl_pooling_##name, .steps = pool_steps, .takes = window_takes}

static const row rows[] = {
    [TN_OP_ASSIGN] = {ACCURACY_STRICT, .steps = assign_steps, .dtypes = TN_DTYPES_UNPACKED},
    [TN_OP_CAST] = {ACCURACY_STRICT, .steps = cast_steps, .dtypes = CAST_DTYPES},

    [TN_OP_MATMUL] = {ACCURACY_PRODUCT, .steps = product_steps, .takes = product_takes},
    [TN_OP_LINEAR] = {ACCURACY_PRODUCT, .steps = product_steps, .takes = product_takes},
    [TN_OP_CONV2D] = {ACCURACY_PRODUCT, .steps = convolution_steps, .takes = window_takes},
    [TN_OP_MAX_POOL2D] = POOL(GUARDED, max),
    [TN_OP_AVG_POOL2D] = POOL(STRICT, avg_include_padding),

    [TN_OP_ABS] = FUNCTION(STRICT), [TN_OP_NEG] = FUNCTION(STRICT),
    [TN_OP_SQUARE] = FUNCTION(STRICT), [TN_OP_SQRT] = FUNCTION(STRICT),
    [TN_OP_RECIP] = FUNCTION(STRICT), [TN_OP_ROUND] = FUNCTION(STRICT),
    [TN_OP_RELU] = FUNCTION(GUARDED), [TN_OP_LEAKY_RELU] = FUNCTION(GUARDED),
    [TN_OP_CLIP] = FUNCTION(GUARDED), [TN_OP_POW] = FUNCTION(GUARDED),
    [TN_OP_SIGMOID] = FUNCTION(GUARDED), [TN_OP_TANH] = FUNCTION(GUARDED),
    [TN_OP_SILU] = FUNCTION(GUARDED), [TN_OP_GELU] = FUNCTION(GUARDED),
    [TN_OP_MISH] = FUNCTION(GUARDED),
    [TN_OP_EXP] = FUNCTION(RELAXED), [TN_OP_LOG] = FUNCTION(RELAXED),
    [TN_OP_SOFTPLUS] = FUNCTION(RELAXED),

    [TN_OP_ADD] = BINARY(STRICT, add), [TN_OP_SUB] = BINARY(STRICT, sub),
    [TN_OP_MUL] = BINARY(STRICT, mul), [TN_OP_DIV] = BINARY(STRICT, div),
    [TN_OP_MAXIMUM] = BINARY(GUARDED, max), [TN_OP_MINIMUM] = BINARY(GUARDED, min),

    [TN_OP_SUM] = REDUCTION(STRICT, sum), [TN_OP_MEAN] = REDUCTION(STRICT, mean),
    [TN_OP_MAX] = REDUCTION(GUARDED, max), [TN_OP_MIN] = REDUCTION(GUARDED, min),
    [TN_OP_SOFTMAX] = {ACCURACY_GUARDED, dnnl_softmax_accurate, .steps = softmax_steps},
    [TN_OP_LOG_SOFTMAX] = {ACCURACY_GUARDED, dnnl_softmax_log, .steps = softmax_steps},
    [TN_OP_LAYER_NORM] = {ACCURACY_STRICT, .steps = norm_steps},
    [TN_OP_RMS_NORM] = {ACCURACY_STRICT, .steps = norm_steps},
};
/* clang-format on */

tn_dtype_set ops_dtypes(const tn_context *at, tn_op op)
{
    (void)at;
    if ((size_t)op >= sizeof rows / sizeof rows[0] || !rows[op].steps) {
        return 0;
    }
    return rows[op].dtypes ? rows[op].dtypes : F32;
}

/* oneDNN rounds a float to an int, where Tenon truncates it. */
tn_dtype_set ops_to_dtypes(const tn_context *at, tn_op op, tn_dtype dtype)
{
    (void)at, (void)op;
    return dtype == TN_F32 ? TN_DTYPE_BIT(TN_F16) | TN_DTYPE_BIT(TN_BF16) : F32;
}

tn_precision ops_precision(const tn_context *at, tn_op op, tn_dtype dtype)
{
    if (!ops_dtypes(at, op)) {
        return TN_PRECISION_STRICT;
    }
    /* A reorder between floats may lose the sign of a zero, and flush subnormal numbers. */
    const bool casts_floats = op == TN_OP_CAST && TN_DTYPE_BIT(dtype) & TN_DTYPES_FLOAT;
    switch (casts_floats ? ACCURACY_RELAXED : rows[op].accuracy) {
    case ACCURACY_GUARDED:
        return at->precision == TN_PRECISION_STRICT ? TN_PRECISION_STRICT : TN_PRECISION_RELAXED;
    case ACCURACY_RELAXED:
        return TN_PRECISION_RELAXED;
    case ACCURACY_PRODUCT:
        return at->precision == TN_PRECISION_REDUCED ? TN_PRECISION_REDUCED : TN_PRECISION_STRICT;
    case ACCURACY_STRICT:
        break;
    }
    return TN_PRECISION_STRICT;
}

bool ops_takes(void *context, const tn_subgraph *offer, int32_t node)
{
    (void)context;
    const row *own = &rows[offer->nodes[node]->op];
    return !own->takes || own->takes(offer, offer->nodes[node]);
}

void ops_add_steps(builder *b)
{
    b->algorithm = rows[b->node->op].algorithm;
    rows[b->node->op].steps(b);
}
