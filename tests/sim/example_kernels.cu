/* The examples' own kernels, so that they run on the stand-in too. */
#define __global__
#include "../../examples/extension/cuda/softsign.cu"

SIM_EXPORT_KERNEL(softsign, softsign_args, 1024)
