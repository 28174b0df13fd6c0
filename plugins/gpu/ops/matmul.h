#ifndef GPU_MATMUL_H
#define GPU_MATMUL_H

#include "ops/operand.h"

/* Queues a product: on the BLAS library if that can take it, else on the plugin's own kernel. To
 * add to what c holds, give c as the bias. */
tn_status gpu_multiply(const tn_call *call, gpu_product *product);

/* Whether the library reads such a matrix in place. For any other, each product takes scratch. */
bool gpu_blas_reads(gpu_matrix matrix, int64_t rows, int64_t columns);

static inline gpu_matrix gpu_transposed(gpu_matrix matrix)
{
    return (gpu_matrix){matrix.data, matrix.column, matrix.row, {matrix.batch[0], matrix.batch[1]}};
}

#endif
