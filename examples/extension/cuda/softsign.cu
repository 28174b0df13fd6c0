#include "softsign.h"

/* x / (1 + |x|), in place. */
extern "C" __global__ void softsign(const softsign_args args)
{
    const int64_t threads = (int64_t)gridDim.x * blockDim.x;
    for (int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; i < args.count; i += threads) {
        args.values[i] /= 1 + fabsf(args.values[i]);
    }
}
