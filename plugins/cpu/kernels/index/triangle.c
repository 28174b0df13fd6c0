/* tril and triu. */
#include <string.h>

#include "kernels/copy/copy.h"

static void keep_triangle(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const tn_call *call = context;
    const tn_operand *x = call->inputs[0];
    const int64_t rows = x->dims[1], columns = x->dims[2], size = cpu_dtype_size(x->dtype);
    const int64_t diagonal = cpu_max(-rows - 1, cpu_min(call->attrs->diagonal, columns));
    const bool lower = call->op == TN_OP_TRIL;
    for (int64_t index = begin; index < end; index++) {
        const int64_t row = index % rows;
        const int64_t edge = cpu_max(0, cpu_min(row + diagonal + lower, columns));
        const int64_t first = lower ? 0 : edge, kept = lower ? edge : columns - edge;
        const int64_t offset =
            index / rows * x->strides[0] + row * x->strides[1] + first * x->strides[2];
        char *to = (char *)tn_operand_data(call->outputs[0]) + index * columns * size;
        if (kept > 0) {
            cpu_copy_matrix(to + first * size, columns, (char *)tn_operand_data(x) + offset * size,
                            0, x->strides[2], 1, kept, size);
        }
        memset(to + (lower ? edge : 0) * size, 0, (size_t)((columns - kept) * size));
    }
}

static tn_status triangle(const tn_call *call)
{
    const int64_t *dims = call->inputs[0]->dims;
    cpu_parallel_for(cpu_pool_of(call), dims[0] * dims[1], 1 + 16384 / (dims[2] + 32),
                     keep_triangle, (void *)call);
    return TN_OK;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_TRIL,
     .dtypes = TN_DTYPES_UNPACKED,
     .flags = TN_KERNEL_STRIDED,
     .function = triangle},
    {.op = TN_OP_TRIU,
     .dtypes = TN_DTYPES_UNPACKED,
     .flags = TN_KERNEL_STRIDED,
     .function = triangle},
};
CPU_KERNEL_GROUP(triangle, kernels)
