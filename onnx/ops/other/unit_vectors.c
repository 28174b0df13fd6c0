/* LpNormalization. A vector of zeros stays as it is. */
#include "ops/checks.h"

static tn_status map_lp_normalization(node_call *call)
{
    int axis = 0;
    TRY(expect_kind(call, 0, "the input", TN_KIND_FLOAT));
    TRY(axis_attribute(call, "axis", -1, input_shape(call, 0).rank, &axis));
    tn_tensor *x = widened(input(call, 0));
    tn_tensor *norm = int_attribute(call, "p", 2) == 1
                          ? tn_sum(tn_abs(x), TN_AXES(axis), true)
                          : tn_sqrt(tn_sum(tn_square(x), TN_AXES(axis), true));
    tn_tensor *y = tn_where(tn_eq_scalar(norm, TN_FLOAT(0)), norm, tn_div(x, norm));
    return give(call, 0, as_dtype(y, onnx_type_dtype(input_type(call, 0))));
}

static const char *lp_normalization_lack(const node_call *call)
{
    int64_t p = int_attribute(call, "p", 2);
    return p == 1 || p == 2 ? NULL : "p other than 1 or 2";
}

const op_mapping unit_vectors_mappings[] = {
    {"LpNormalization", map_lp_normalization, INPUTS(1, 1), ATTRIBUTES(INT("axis"), INT("p")),
     .lack = lp_normalization_lack},
    {0},
};
