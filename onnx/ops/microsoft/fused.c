/* The fused ops that ONNX Runtime's optimizers write into models. */
#include "ops/mapping.h"

static tn_tensor *plus_optional(const tn_tensor *x, node_call *call, int32_t index)
{
    return has_input(call, index) ? tn_add(x, input(call, index)) : tn_clone(x);
}

enum { EXACT, APPROXIMATE };

static tn_status map_gelu(node_call *call)
{
    tn_tensor *x = plus_optional(input(call, 0), call, 1);
    return give(call, 0, tn_gelu(x, call_variant(call) == APPROXIMATE));
}

static tn_status map_quick_gelu(node_call *call)
{
    tn_tensor *x = widened(input(call, 0));
    double alpha = float_attribute(call, "alpha", 1.702);
    tn_tensor *y =
        alpha == 1 ? tn_silu(x) : tn_mul(x, tn_sigmoid(tn_mul_scalar(x, TN_FLOAT(alpha))));
    return give(call, 0, as_dtype(y, onnx_type_dtype(input_type(call, 0))));
}

/* With `batch_turned`, the first axis holds the rows, and the batch follows it. */
static const tn_tensor *turned(const tn_tensor *x, bool transposed, bool batch_turned)
{
    int32_t rank = rank_of(x);
    for (int axis = 0; batch_turned && axis < rank - 2; axis++) {
        x = tn_transpose(x, axis, axis + 1);
    }
    return transposed && rank > 1 ? tn_transpose(x, -1, -2) : x;
}

static tn_status map_fused_matmul(node_call *call)
{
    tn_tensor *y = tn_matmul(turned(input(call, 0), int_attribute(call, "transA", 0),
                                    int_attribute(call, "transBatchA", 0)),
                             turned(input(call, 1), int_attribute(call, "transB", 0),
                                    int_attribute(call, "transBatchB", 0)));
    double alpha = float_attribute(call, "alpha", 1);
    return give(call, 0, alpha == 1 ? y : tn_mul_scalar(y, TN_FLOAT(alpha)));
}

enum { CENTERED, SIMPLIFIED };

static tn_status map_skip_norm(node_call *call)
{
    bool centered = call_variant(call) == CENTERED;
    double epsilon = float_attribute(call, "epsilon", 1e-12);
    tn_tensor *sum = plus_optional(tn_add(input(call, 0), input(call, 1)), call, centered ? 4 : 3);
    TRY(give(call, 3, sum));
    return give(call, 0,
                centered ? tn_layer_norm(sum, input(call, 2), optional_input(call, 3), epsilon)
                         : tn_rms_norm(sum, input(call, 2), epsilon));
}

static const char *statistics_lack(const node_call *call)
{
    return has_output(call, 1) || has_output(call, 2) ? "the outputs mean and inv_std_var" : NULL;
}

const op_mapping fused_mappings[] = {
    {"com.microsoft.Gelu", map_gelu, INPUTS(1, 1), .variant = EXACT},
    {"com.microsoft.BiasGelu", map_gelu, INPUTS(2, 2), .variant = EXACT},
    {"com.microsoft.FastGelu", map_gelu, INPUTS(1, 2), .variant = APPROXIMATE},
    {"com.microsoft.QuickGelu", map_quick_gelu, INPUTS(1, 1), ATTRIBUTES(FLOAT("alpha"))},
    {"com.microsoft.FusedMatMul", map_fused_matmul, INPUTS(2, 2),
     ATTRIBUTES(FLOAT("alpha"), INT("transA"), INT("transB"), INT("transBatchA"),
                INT("transBatchB"))},
    {"com.microsoft.SkipLayerNormalization", map_skip_norm, INPUTS(3, 5), OUTPUTS(4),
     ATTRIBUTES(FLOAT("epsilon")), .variant = CENTERED, .lack = statistics_lack},
    {"com.microsoft.SkipSimplifiedLayerNormalization", map_skip_norm, INPUTS(3, 4), OUTPUTS(4),
     ATTRIBUTES(FLOAT("epsilon")), .variant = SIMPLIFIED, .lack = statistics_lack},
    {0},
};
