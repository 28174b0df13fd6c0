#include "conv2d.h"

#include "kernels/product/blocked.h"

tn_status convolve(const sliding *conv)
{
    if (conv->channels == 1 && conv->filters < 4) {
        return slide_over_planes(conv);
    }
    const tn_status status = convolve_by_winograd(conv);
    return status == TN_DECLINED ? convolve_directly(conv) : status;
}

tn_status cpu_conv2d(const tn_call *call)
{
    const tn_operand *x = call->inputs[0], *weight = call->inputs[1];
    sliding conv = {.call = call,
                    .fold = FOLD_WEIGHTED,
                    .dtype = x->dtype,
                    .window = window_of(call),
                    .batch = x->dims[0],
                    .groups = call->attrs->groups,
                    .channels = weight->dims[1],
                    .filters = weight->dims[0] / call->attrs->groups,
                    .x = tn_operand_data(x),
                    .weight = tn_operand_data(weight),
                    .constant = weight,
                    .out = tn_operand_data(call->outputs[0])};
    const tn_status status = bias_widen(call, 2, &conv.bias);
    return status == TN_OK ? convolve(&conv) : status;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_CONV2D, .dtypes = TN_DTYPES_FLOAT, .function = cpu_conv2d},
};
CPU_KERNEL_GROUP(conv2d, kernels)
