/* A backend that takes only some mixes of matmul_int8: a kernel for u8 by i8 without zero points,
 * and graphs of i8, whose compiler fails so that a test can tell what it was offered. */
#include "core/loader/plugins/plain_table.h"

#include <tenon/plugin_graph.h>

static const tn_host *host;

static tn_status multiply(const tn_call *call)
{
    if (call->inputs[2] || call->inputs[3]) {
        return TN_DECLINED;
    }
    const uint8_t *a = tn_operand_data(call->inputs[0]);
    const int8_t *b = tn_operand_data(call->inputs[1]);
    int32_t *c = tn_operand_data(call->outputs[0]);
    const int64_t m = call->inputs[0]->dims[1], k = call->inputs[0]->dims[2];
    const int64_t n = call->inputs[1]->dims[2];
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        c[i] = 0;
        for (int64_t term = 0; term < k; term++) {
            c[i] += a[i / n * k + term] * b[(i / n / m * k + term) * n + i % n];
        }
    }
    return TN_OK;
}

static tn_status list_kernels(const tn_context *at, tn_device *device)
{
    (void)at;
    return host->add_kernel(device, &(tn_kernel){.size = sizeof(tn_kernel),
                                                 .op = TN_OP_MATMUL_INT8,
                                                 .dtypes = TN_DTYPE_BIT(TN_U8),
                                                 .to_dtypes = TN_DTYPE_BIT(TN_I8),
                                                 .function = multiply,
                                                 .abi_minor = 1});
}

static tn_dtype_set dtypes(const tn_context *at, tn_op op)
{
    (void)at;
    return op == TN_OP_MATMUL_INT8 ? TN_DTYPE_BIT(TN_I8) : 0;
}

static tn_status compile(const tn_context *at, const tn_subgraph *group, void **compiled)
{
    (void)at, (void)group, (void)compiled;
    return host->fail(TN_ERR_PLUGIN, "it was offered");
}

static void release(const tn_context *at, void *compiled)
{
    (void)at, (void)compiled;
}

const tn_plugin *tn_plugin_entry(uint32_t host_abi, const tn_host *services)
{
    static const tn_graph_backend graphs = {.size = sizeof graphs,
                                            .abi_minor = 1,
                                            .dtypes = dtypes,
                                            .compile = compile,
                                            .run = multiply,
                                            .release = release};
    static tn_plugin plugin;
    (void)host_abi;
    host = services;
    plugin = plain_table(services);
    plugin.list_kernels = list_kernels;
    plugin.graphs = &graphs;
    return &plugin;
}
