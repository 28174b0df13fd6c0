/* linear and matmul with a quantized weight: picks a method. */
#include "kernels/product/blocked.h"
#include "methods.h"
#include "precision.h"

tn_status cpu_quantized_product(const tn_call *call)
{
    const bool is_linear = call->op == TN_OP_LINEAR;
    const tn_operand *along = is_linear ? call->inputs[0] : call->outputs[0];
    const quantized weight = quantized_of(call, call->inputs + 1, along->dims[1]);
    const char *bias = NULL;
    tn_status status = bias_widen(call, 3, &bias);
    if (status != TN_OK) {
        return status;
    }
    const bool may_round = cpu_may_be_faster(call, TN_QFLOAT);
    status = may_round ? multiply_rounded(call, &weight, bias) : TN_DECLINED;
    if (status == TN_DECLINED) {
        status =
            is_linear ? multiply_float_dots(call, &weight, bias) : multiply_row_sums(call, &weight);
    }
    return status == TN_DECLINED ? multiply_expanded(call, &weight, bias) : status;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_LINEAR,
     .dtypes = TN_DTYPES_QUANTIZED,
     .to_dtypes = TN_DTYPES_FLOAT,
     .function = cpu_quantized_product,
     .abi_minor = 1},
    {.op = TN_OP_MATMUL,
     .dtypes = TN_DTYPES_QUANTIZED,
     .to_dtypes = TN_DTYPES_FLOAT,
     .function = cpu_quantized_product,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(quantized_products, kernels)
