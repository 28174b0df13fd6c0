/* A backend whose kernels were written for ABI 1.0, with every flag set. Each fails on what that
 * version never promised. Of the rest it does linear in f32 and casts from bf16. */
#include "core/loader/plugins/plain_table.h"

static const tn_host *host;

static tn_status linear(const tn_call *call)
{
    const tn_operand *x = call->inputs[0], *weight = call->inputs[1], *bias = call->inputs[2];
    if (weight->dtype != TN_F32 || (bias && bias->dtype != TN_F32)) {
        return host->fail(TN_ERR_PLUGIN, "it was given mixed dtypes");
    }
    const float *a = tn_operand_data(x), *b = tn_operand_data(weight);
    float *y = tn_operand_data(call->outputs[0]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        const int64_t row = i / weight->dims[0], column = i % weight->dims[0];
        y[i] = bias ? ((const float *)tn_operand_data(bias))[column * bias->strides[0]] : 0;
        for (int64_t k = 0; k < x->dims[1]; k++) {
            y[i] += a[row * x->strides[0] + k * x->strides[1]] *
                    b[column * weight->strides[0] + k * weight->strides[1]];
        }
    }
    return TN_OK;
}

static tn_status cast(const tn_call *call)
{
    const uint16_t *from = tn_operand_data(call->inputs[0]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        ((uint32_t *)tn_operand_data(call->outputs[0]))[i] = (uint32_t)from[i] << 16;
    }
    return TN_OK;
}

static tn_status quantized(const tn_call *call)
{
    return call->attrs->scheme > TN_SCHEME_MXFP4
               ? host->fail(TN_ERR_PLUGIN, "it was given a new scheme")
               : host->fail(TN_ERR_PLUGIN, "it was given a released scheme");
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    const tn_dtype_set f32 = TN_DTYPE_BIT(TN_F32), packed = TN_DTYPES_QUANTIZED;
    const tn_kernel kernels[] = {
        {.op = TN_OP_LINEAR, .dtypes = f32, .flags = UINT32_MAX, .function = linear},
        {.op = TN_OP_CAST, .dtypes = TN_DTYPE_BIT(TN_BF16), .to_dtypes = f32, .function = cast},
        {.op = TN_OP_LINEAR, .dtypes = packed, .to_dtypes = f32, .function = quantized},
        {.op = TN_OP_MATMUL, .dtypes = packed, .to_dtypes = f32, .function = quantized},
        {.op = TN_OP_DEQUANTIZE, .dtypes = packed, .to_dtypes = f32, .function = quantized},
        {.op = TN_OP_QUANTIZE, .dtypes = f32, .function = quantized},
    };
    tn_status status = TN_OK;
    (void)at;
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels && status == TN_OK; i++) {
        tn_kernel kernel = kernels[i];
        kernel.size = sizeof kernel;
        status = host->add_kernel(device, &kernel);
    }
    return status;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static tn_plugin plugin;
    (void)host_abi;
    host = services;
    plugin = plain_table(services);
    plugin.list_kernels = list_kernels;
    return &plugin;
}
