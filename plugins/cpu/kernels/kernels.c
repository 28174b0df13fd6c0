#include "kernels.h"

#include "precision.h"

#define GROUP_TABLE(group) &CPU_PER_ISA(cpu_table_##group),
static const cpu_kernel_table *const tables[] = {CPU_KERNEL_GROUPS(GROUP_TABLE) NULL};

/* Where it has a faster method, a kernel is listed first with that method's level. */
static tn_status add_kernel(const tn_context *at, tn_device *device, tn_kernel kernel)
{
    tn_status status = TN_OK;
    kernel.size = sizeof kernel;
    for (tn_dtype dtype = 1; dtype < TN_DTYPE_COUNT && cpu_knows_precision(at); dtype++) {
        tn_kernel faster = kernel;
        faster.dtypes &= TN_DTYPE_BIT(dtype);
        faster.precision = cpu_faster_from(at, kernel.op, dtype);
        if (status == TN_OK && faster.dtypes && faster.precision != TN_PRECISION_STRICT) {
            status = cpu_host->add_kernel(device, &faster);
        }
    }
    return status == TN_OK ? cpu_host->add_kernel(device, &kernel) : status;
}

tn_status CPU_PER_ISA(cpu_add_kernels)(const tn_context *at, tn_device *device)
{
    tn_status status = TN_OK;
    for (const cpu_kernel_table *const *table = tables; *table; table++) {
        for (size_t i = 0; i < (*table)->count && status == TN_OK; i++) {
            status = add_kernel(at, device, (*table)->kernels[i]);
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
