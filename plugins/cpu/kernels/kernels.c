#include "kernels.h"

tn_status cpu_add_table(tn_device *device, const cpu_kernel *kernels, size_t count)
{
    tn_status status = TN_OK;
    for (size_t i = 0; i < count && status == TN_OK; i++) {
        tn_kernel kernel = kernels[i];
        kernel.size = sizeof kernel;
        status = cpu_host->add_kernel(device, &kernel);
    }
    return status;
}

tn_status CPU_PER_ISA(cpu_add_kernels)(tn_device *device)
{
#define GROUP_FUNCTION(group) CPU_PER_ISA(cpu_add_##group),
    static tn_status (*const groups[])(tn_device *) = {CPU_KERNEL_GROUPS(GROUP_FUNCTION) NULL};
    tn_status status = TN_OK;
    for (size_t i = 0; groups[i] && status == TN_OK; i++) {
        status = groups[i](device);
    }
    return status;
}
