/* The Tenon backend @NAME@. Its "device" is heap memory: put your driver's calls in place of
 * aligned_alloc, free and memcpy. <tenon/plugin.h> has the contract of each function. */
#include <stdlib.h>
#include <string.h>
#include <tenon/plugin.h>

#include "memory.inc"

/* A sample kernel. It sets no flags, so the core hands it dense operands of one length. */
static tn_status add_f32(const tn_call *call)
{
    const float *a = tn_operand_data(call->inputs[0]);
    const float *b = tn_operand_data(call->inputs[1]);
    float *sum = tn_operand_data(call->outputs[0]);
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        sum[i] = a[i] + b[i];
    }
    return TN_OK;
}

/* An op that has no kernel here is composed from those that do, or runs on the host backend. */
static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    (void)at;
    tn_kernel add = {
        .size = sizeof add,
        .op = TN_OP_ADD,
        .dtypes = TN_DTYPE_BIT(TN_F32),
        .function = add_f32,
    };
    return host->add_kernel(device, &add);
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    (void)host_abi;
    static const tn_plugin plugin = {
        .size = sizeof plugin,
        .abi = TN_ABI_VERSION,
        .description = "@NAME@ 0.1.0",
        .list_devices = list_devices,
        .allocate = allocate,
        .free = release,
        .upload = upload,
        .download = download,
        .list_kernels = list_kernels,
    };
    host = services;
    return &plugin;
}
