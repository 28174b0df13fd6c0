/* LogCumSumExp. Each pass doubles the span that an element covers, and none can overflow. */
#include "ops/checks.h"

/* log(exp(a) + exp(b)) */
static tn_tensor *add_logarithms(const tn_tensor *a, const tn_tensor *b)
{
    tn_tensor *larger = tn_maximum(a, b);
    tn_tensor *rest = tn_log1p(tn_exp(tn_sub(tn_minimum(a, b), larger)));
    return tn_where(tn_isinf(larger), larger, tn_add(larger, rest));
}

static tn_status map_log_cumsum_exp(node_call *call)
{
    int axis = 0;
    TRY(expect_kind(call, 0, "X", TN_KIND_FLOAT));
    TRY(axis_attribute(call, "axis", 0, input_shape(call, 0).rank, &axis));
    tn_tensor *y = widened(input(call, 0));
    int64_t length = tn_tensor_count(y) ? tn_tensor_dim(y, axis) : 0;
    for (int64_t span = 1; span < length && y; span *= 2) {
        tn_scope *scope = tn_scope_begin();
        TRY(scope ? TN_OK : failed());
        const tn_tensor *parts[] = {tn_slice(y, axis, 0, span, 1),
                                    add_logarithms(tn_slice(y, axis, 0, length - span, 1),
                                                   tn_slice(y, axis, span, length, 1))};
        tn_release(y);
        y = tn_escape(tn_concat(parts, 2, axis));
        tn_scope_end(scope);
    }
    return give(call, 0, as_dtype(y, onnx_type_dtype(input_type(call, 0))));
}

const op_mapping log_scan_mappings[] = {
    {"LogCumSumExp", map_log_cumsum_exp, INPUTS(1, 1), ATTRIBUTES(INT("axis"))},
    {0},
};
