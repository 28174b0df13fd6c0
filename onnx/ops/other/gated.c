/* Activations that gate a second input. */
#include "ops/checks.h"

enum { BY_GELU, BY_SWISH };

static tn_status map_gated(node_call *call)
{
    TRY(expect_shape(call, 1, "B", input_shape(call, 0)));
    tn_tensor *gate = widened(input(call, 0));
    double alpha = float_attribute(call, "alpha", 1);
    if (call_variant(call) == BY_GELU) {
        gate = tn_gelu(gate, choice_attribute(call, "approximate") == 1);
    } else {
        gate = alpha == 1 ? tn_silu(gate)
                          : tn_mul(gate, tn_sigmoid(tn_mul_scalar(gate, TN_FLOAT(alpha))));
    }
    tn_tensor *y = tn_mul(gate, widened(input(call, 1)));
    return give(call, 0, as_dtype(y, onnx_type_dtype(input_type(call, 0))));
}

const op_mapping gated_mappings[] = {
    {"GeGLU", map_gated, INPUTS(2, 2), ATTRIBUTES(CHOICE("approximate", "none", "tanh")),
     .variant = BY_GELU},
    {"SwiGLU", map_gated, INPUTS(2, 2), ATTRIBUTES(FLOAT("alpha")), .variant = BY_SWISH},
    {0},
};
