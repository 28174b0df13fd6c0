/* FusedGemm: a Gemm and the activation that follows it. */
#include "ops/basic/products.h"

/* In the order of the row's choices. */
enum { NONE, RELU, TANH, SIGMOID, SOFTPLUS, SOFTSIGN, LEAKY_RELU, ELU, HARD_SIGMOID };

static const tn_tensor *activated(const node_call *call, const tn_tensor *y)
{
    double alpha = float_attribute(call, "activation_alpha", 0);
    switch (choice_attribute(call, "activation")) {
    case RELU:
        return tn_relu(y);
    case TANH:
        return tn_tanh(y);
    case SIGMOID:
        return tn_sigmoid(y);
    case SOFTPLUS:
        return tn_softplus(y);
    case SOFTSIGN:
        return tn_div(y, tn_add_scalar(tn_abs(y), TN_FLOAT(1)));
    case LEAKY_RELU:
        return tn_leaky_relu(y, alpha);
    case ELU:
        return tn_where(tn_lt_scalar(y, TN_FLOAT(0)), tn_mul_scalar(tn_expm1(y), TN_FLOAT(alpha)),
                        y);
    case HARD_SIGMOID:
        y = tn_mul_scalar(y, TN_FLOAT(alpha));
        y = tn_add_scalar(y, TN_FLOAT(float_attribute(call, "activation_beta", 0)));
        return tn_clip(y, TN_FLOAT(0), TN_FLOAT(1));
    default:
        return y;
    }
}

static tn_status map_fused_gemm(node_call *call)
{
    return give(call, 0, activated(call, gemm_result(call)));
}

/* ONNX Runtime has no defaults for these. */
static const char *parameter_lack(const node_call *call)
{
    int32_t activation = choice_attribute(call, "activation");
    bool lacks = (activation >= LEAKY_RELU && !find_attribute(call, "activation_alpha")) ||
                 (activation == HARD_SIGMOID && !find_attribute(call, "activation_beta"));
    return lacks ? "an activation without its parameters" : NULL;
}

const op_mapping fused_gemm_mappings[] = {
    {"com.microsoft.FusedGemm", map_fused_gemm, INPUTS(2, 3),
     ATTRIBUTES(FLOAT("alpha"), FLOAT("beta"), INT("transA"), INT("transB"),
                CHOICE("activation", "", "Relu", "Tanh", "Sigmoid", "Softplus", "Softsign",
                       "LeakyRelu", "Elu", "HardSigmoid"),
                FLOAT("activation_alpha"), FLOAT("activation_beta")),
     .traits = MAPS_FRESH, .lack = parameter_lack},
    {0},
};
