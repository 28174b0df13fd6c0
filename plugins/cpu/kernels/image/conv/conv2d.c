#include "conv2d.h"

#include "kernels/product/bf16_tile.h"
#include "kernels/product/blocked.h"

/* With few filters, gathering the patches takes most of the time, and rounding them only adds to
 * it.
 */
bool convolves_in_bf16(const sliding *conv)
{
    return multiplies_in_bf16(conv->call, conv->dtype, conv->filters);
}

tn_status convolve(const sliding *conv)
{
    if (is_depthwise(conv)) {
        return slide_over_planes(conv);
    }
    tn_status status = convolve_by_winograd(conv);
    status = status == TN_DECLINED ? convolve_channels_last(conv) : status;
    return status == TN_DECLINED ? convolve_directly(conv) : status;
}

sliding convolution_of(const tn_call *call, const tn_operand *x, const tn_operand *weight,
                       const tn_operand *out)
{
    sliding conv = {.call = call,
                    .fold = FOLD_WEIGHTED,
                    .dtype = x->dtype,
                    .window = window_between(call->attrs, x, out),
                    .batch = x->dims[0],
                    .groups = call->attrs->groups,
                    .channels = weight->dims[1],
                    .filters = weight->dims[0] / call->attrs->groups,
                    .x = tn_operand_data(x),
                    .weight = tn_operand_data(weight),
                    .out = tn_operand_data(out)};
    conv.window.y.taps = weight->dims[2];
    conv.window.x.taps = weight->dims[3];
    return conv;
}

tn_status cpu_conv2d(const tn_call *call)
{
    sliding conv = convolution_of(call, call->inputs[0], call->inputs[1], call->outputs[0]);
    if (call->op == TN_OP_CONV && !flat_window_of(call, &conv.window)) {
        return TN_DECLINED;
    }
    conv.constant = call->inputs[1];
    const tn_status status = bias_widen(call, 2, &conv.bias);
    return status == TN_OK ? convolve(&conv) : status;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_CONV2D, .dtypes = TN_DTYPES_FLOAT, .function = cpu_conv2d},
    {.op = TN_OP_CONV, .dtypes = TN_DTYPES_FLOAT, .function = cpu_conv2d, .abi_minor = 1},
};
CPU_KERNEL_GROUP(conv2d, kernels)
