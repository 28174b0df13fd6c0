/* The Tenon backend @NAME@. Its "device" is heap memory: put your driver's calls in place of
 * aligned_alloc, free and memcpy. <tenon/plugin.h> has the contract of each function. Any of them
 * may throw, since tenon.hpp guards them all. */
#include "tenon.hpp"

#include <cstdlib>
#include <cstring>
#include <span>

namespace
{
#include "memory.inc"

/* A sample kernel. It sets no flags, so the core hands it dense operands of one length. */
tn_status add_f32(const tn_call *call)
{
    const auto a = floats(call->inputs[0]), b = floats(call->inputs[1]);
    const auto sum = floats(call->outputs[0]);
    for (size_t i = 0; i < sum.size(); i++) {
        sum[i] = a[i] + b[i];
    }
    return TN_OK;
}

/* Each static function fills the slot of tn_plugin that has its name. */
struct backend : memory {
    /* An op without a kernel is composed from those that have one, or runs on the host backend. */
    static tn_status list_kernels(const tn_context * /* at */, tn_device *device)
    {
        return host->add_kernel<add_f32>(device, {.op = TN_OP_ADD, .dtypes = TN_DTYPE_BIT(TN_F32)});
    }
};
} // namespace

const tn_plugin *tn_plugin_entry(uint32_t /* host_abi */, const tn_host *host)
{
    return tenon::plugin_table<backend>(host, {.description = "@NAME@ 0.1.0"});
}
