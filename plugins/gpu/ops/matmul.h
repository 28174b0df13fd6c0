#ifndef GPU_MATMUL_H
#define GPU_MATMUL_H

#include "ops/operand.h"

/* Queues a product: on the BLAS library if that can take it, else on the plugin's own kernel. */
tn_status gpu_multiply(const tn_call *call, gpu_product *product);

#endif
