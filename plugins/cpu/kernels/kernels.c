#include "kernels.h"

#define GROUP_TABLE(group) &CPU_PER_ISA(cpu_table_##group),
static const cpu_kernel_table *const tables[] = {CPU_KERNEL_GROUPS(GROUP_TABLE) NULL};

tn_status CPU_PER_ISA(cpu_add_kernels)(tn_device *device)
{
    tn_status status = TN_OK;
    for (const cpu_kernel_table *const *table = tables; *table; table++) {
        for (size_t i = 0; i < (*table)->count && status == TN_OK; i++) {
            tn_kernel kernel = (*table)->kernels[i];
            kernel.size = sizeof kernel;
            status = cpu_host->add_kernel(device, &kernel);
        }
    }
    return status;
}

const cpu_kernel *cpu_find_kernel(tn_op op, tn_dtype dtype)
{
    for (const cpu_kernel_table *const *table = tables; *table; table++) {
        const cpu_kernel *kernel = (*table)->kernels;
        for (const cpu_kernel *end = kernel + (*table)->count; kernel < end; kernel++) {
            if (kernel->op == op && cpu_dtype_in(dtype, kernel->dtypes)) {
                return kernel;
            }
        }
    }
    return NULL;
}
