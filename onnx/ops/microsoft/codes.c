#include "ops/microsoft/codes.h"
#include "ops/quantized.h"

const tn_tensor *squeezed_input(node_call *call, int32_t index)
{
    const tn_tensor *x = optional_input(call, index);
    return x != TN_NO_TENSOR && tn_tensor_count(x) == 1 ? tn_reshape(x, TN_SHAPE_SCALAR) : x;
}

static bool are_parameters(node_call *call, int32_t scale, int32_t zero, tn_dtype codes)
{
    if (codes != TN_U8 && codes != TN_I8) {
        (void)unsupported("codes of type %s", tn_dtype_name(codes));
        return false;
    }
    if (rank_of(squeezed_input(call, scale)) != 0 || !has_input(call, scale) ||
        (has_input(call, zero) && rank_of(squeezed_input(call, zero)) != 0)) {
        (void)misfit("the scale and the zero point, inputs %d and %d, must have one element each",
                     scale, zero);
        return false;
    }
    return true;
}

tn_tensor *decoded(node_call *call, const tn_tensor *codes, int32_t scale, int32_t zero)
{
    if (!codes || !are_parameters(call, scale, zero, tn_tensor_dtype(codes))) {
        return NULL;
    }
    tn_tensor *x = tn_cast(codes, TN_F32);
    x = has_input(call, zero) ? tn_sub(x, tn_cast(squeezed_input(call, zero), TN_F32)) : x;
    return tn_mul(x, as_dtype(squeezed_input(call, scale), TN_F32));
}

tn_tensor *encoded(node_call *call, const tn_tensor *x, int32_t scale, int32_t zero, onnx_type type)
{
    if (!x || !are_parameters(call, scale, zero, onnx_type_dtype(type))) {
        return NULL;
    }
    return round_to_codes(tn_div(x, as_dtype(squeezed_input(call, scale), TN_F32)),
                          squeezed_input(call, zero), type);
}

tn_tensor *scaled_sums(node_call *call, const tn_tensor *sums, const tn_tensor *a_scale,
                       int32_t b_scale)
{
    if (!sums || !input(call, b_scale)) {
        return NULL;
    }
    tn_tensor *scale = tn_mul(widened(a_scale), widened(squeezed_input(call, b_scale)));
    return sums_times(sums, tn_broadcast_to(scale, tn_tensor_shape(sums)));
}
