/* Reductions, and running sums and products. */
#include "ops/mapping.h"

#include <math.h>

typedef struct reduction {
    node_call *call;
    tn_list axes;
    bool keepdims;
    int64_t count; /* of the elements behind each result */
} reduction;

static tn_tensor *summed(const reduction *over, const tn_tensor *x)
{
    return tn_sum(x, over->axes, over->keepdims);
}

/* What every other value of the dtype exceeds, or with `is_top` stays below. */
static tn_scalar extreme(tn_dtype dtype, bool is_top)
{
    if (tn_dtype_kind(dtype) == TN_KIND_FLOAT) {
        return TN_FLOAT(is_top ? INFINITY : -INFINITY);
    }
    uint64_t ones = UINT64_MAX >> (64 - tn_dtype_bits(dtype));
    if (!tn_dtype_is_signed(dtype)) {
        return TN_UINT(is_top ? ones : 0);
    }
    return TN_INT(is_top ? (int64_t)(ones / 2) : -(int64_t)(ones / 2) - 1);
}

static tn_tensor *best(const reduction *over, const tn_tensor *x, bool is_least)
{
    tn_dtype dtype = tn_tensor_dtype(x);
    if (dtype == TN_BOOL) {
        return (is_least ? tn_all : tn_any)(x, over->axes, over->keepdims);
    }
    if (over->count == 0) {
        tn_tensor *sum = summed(over, x);
        return sum ? filled(over->call, tn_tensor_shape(sum), extreme(dtype, is_least), dtype)
                   : NULL;
    }
    return (is_least ? tn_min : tn_max)(x, over->axes, over->keepdims);
}

static tn_tensor *as_float(const tn_tensor *x)
{
    return tn_tensor_kind(x) == TN_KIND_FLOAT ? widened(x) : tn_cast(x, TN_F64);
}

static tn_tensor *log_sum_exp(const reduction *over, const tn_tensor *x)
{
    reduction kept = *over;
    kept.keepdims = true;
    tn_tensor *top = best(&kept, x, false);
    tn_tensor *zero = filled(over->call, TN_SHAPE_SCALAR, TN_INT(0), tn_tensor_dtype(x));
    top = tn_where(tn_isinf(top), zero, top);
    tn_tensor *result = tn_add(tn_log(summed(&kept, tn_exp(tn_sub(x, top)))), top);
    return over->keepdims ? result : tn_squeeze(result, over->axes);
}

enum { SUM, MEAN, PRODUCT, LARGEST, LEAST, L1, L2, SUM_SQUARE, LOG_SUM, LOG_SUM_EXP };

static tn_tensor *reduced(const reduction *over, const tn_tensor *x)
{
    switch (call_variant(over->call)) {
    case SUM:
        return summed(over, x);
    case MEAN:
        return tn_tensor_kind(x) == TN_KIND_FLOAT
                   ? tn_mean(x, over->axes, over->keepdims)
                   : tn_div_scalar(summed(over, x), TN_INT(over->count));
    case PRODUCT:
        return tn_prod(x, over->axes, over->keepdims);
    case LARGEST:
        return best(over, x, false);
    case LEAST:
        return best(over, x, true);
    case L1:
        return summed(over, tn_abs(x));
    case L2:
        return tn_sqrt(summed(over, tn_square(as_float(x))));
    case SUM_SQUARE:
        return summed(over, tn_square(widened(x)));
    case LOG_SUM:
        return tn_log(summed(over, as_float(x)));
    default:
        return log_sum_exp(over, as_float(x));
    }
}

static tn_status map_reduce(node_call *call)
{
    reduction over = {call, .keepdims = int_attribute(call, "keepdims", 1)};
    TRY(read_axes(call, 1, &over.axes));
    tn_shape shape = input_shape(call, 0), behind = {0};
    bool is_all = over.axes.count == 0 && !int_attribute(call, "noop_with_empty_axes", 0);
    behind.rank = over.axes.count = is_all ? shape.rank : over.axes.count;
    for (int i = 0; i < over.axes.count; i++) {
        int axis = 0;
        TRY(positive_axis(is_all ? i : over.axes.values[i], shape.rank, &axis));
        over.axes.values[i] = axis;
        behind.dims[i] = shape.dims[axis];
    }
    over.count = dims_product(behind, 0, behind.rank);
    const tn_tensor *x = input(call, 0);
    return give(call, 0, as_dtype(reduced(&over, x), tn_tensor_dtype(x)));
}

static tn_status map_arg(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    int axis = 0;
    TRY(axis_attribute(call, "axis", 0, rank_of(x), &axis));
    bool from_end = int_attribute(call, "select_last_index", 0);
    tn_tensor *index = (call_variant(call) == LEAST ? tn_argmin : tn_argmax)(
        from_end ? tn_flip(x, TN_AXES(axis)) : x, axis, int_attribute(call, "keepdims", 1));
    return give(call, 0,
                from_end ? tn_scalar_sub(TN_INT(tn_tensor_dim(x, axis) - 1), index) : index);
}

static tn_status map_running(node_call *call)
{
    const tn_tensor *x = input(call, 0);
    int64_t given = 0;
    int axis = 0;
    TRY(read_int(call, 1, &given));
    TRY(positive_axis(given, rank_of(x), &axis));
    bool is_sum = call_variant(call) == SUM, reverse = int_attribute(call, "reverse", 0);
    x = reverse ? tn_flip(x, TN_AXES(axis)) : x;
    if (int_attribute(call, "exclusive", 0) && tn_tensor_count(x) > 0) {
        tn_list before = {.count = rank_of(x)}, after = before;
        before.values[axis] = 1;
        x = tn_pad(tn_slice(x, axis, 0, -1, 1), before, after, TN_INT(is_sum ? 0 : 1));
    }
    tn_tensor *result = as_dtype((is_sum ? tn_cumsum : tn_cumprod)(x, axis), tn_tensor_dtype(x));
    return give(call, 0, reverse ? tn_flip(result, TN_AXES(axis)) : result);
}

#define REDUCE(name, kind)                                                                         \
    {                                                                                              \
        name, map_reduce, INPUTS(1, 2),                                                            \
            .variant = (kind),                                                                     \
            ATTRIBUTES(INTS("axes"), INT("keepdims"), INT("noop_with_empty_axes"))                 \
    }
#define ARG(name, kind)                                                                            \
    {                                                                                              \
        name, map_arg, INPUTS(1, 1),                                                               \
            .variant = (kind), .traits = MAPS_FRESH,                                               \
            ATTRIBUTES(INT("axis"), INT("keepdims"), INT("select_last_index"))                     \
    }
#define RUNNING(name, kind)                                                                        \
    {                                                                                              \
        name, map_running, INPUTS(2, 2), .variant = (kind), .traits = MAPS_FRESH,                  \
                                         ATTRIBUTES(INT("exclusive"), INT("reverse"))              \
    }

const op_mapping reductions_mappings[] = {
    REDUCE("ReduceSum", SUM),
    REDUCE("ReduceMean", MEAN),
    REDUCE("ReduceProd", PRODUCT),
    REDUCE("ReduceMax", LARGEST),
    REDUCE("ReduceMin", LEAST),
    REDUCE("ReduceL1", L1),
    REDUCE("ReduceL2", L2),
    REDUCE("ReduceSumSquare", SUM_SQUARE),
    REDUCE("ReduceLogSum", LOG_SUM),
    REDUCE("ReduceLogSumExp", LOG_SUM_EXP),
    ARG("ArgMax", LARGEST),
    ARG("ArgMin", LEAST),
    RUNNING("CumSum", SUM),
    RUNNING("CumProd", PRODUCT),
    {0},
};
