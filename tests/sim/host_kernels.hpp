/* Read before a file of kernels, this lets the host's C++ compiler compile it for the stand-in. */
#pragma once

#include <math.h>

#include "machine/threads.h"

#define __device__
#define __shared__ static
#define DEVICE inline
#define UNROLLED
#define ROLLED
#define GPU_WARP sim_now.warp_size
#define GPU_SHUFFLE_XOR sim_shuffle_xor
#define __syncthreads() sim_barrier(__LINE__)

struct sim_index {
    unsigned x;
};
#define threadIdx (sim_index{sim_now.thread})
#define blockIdx (sim_index{sim_now.block})
#define blockDim (sim_index{sim_now.threads})
#define gridDim (sim_index{sim_now.blocks})

#define SIM_EXPORT_KERNEL(name, Args, most_threads)                                                \
    extern "C" __attribute__((visibility("default"))) const sim_kernel sim_kernel_##name = {       \
        [](const void *args) { name(*(const Args *)args); }, sizeof(Args), most_threads};

#define GPU_KERNEL(name, Args, T)                                                                  \
    static void name(const Args &args);                                                            \
    SIM_EXPORT_KERNEL(name, Args, GPU_BLOCK)                                                       \
    static void name(const Args &args)

inline uint32_t __umulhi(uint32_t a, uint32_t b)
{
    return (uint32_t)((uint64_t)a * b >> 32);
}

inline uint64_t __umul64hi(uint64_t a, uint64_t b)
{
    return (uint64_t)((unsigned __int128)a * b >> 64);
}

inline int __clzll(long long value)
{
    return value == 0 ? 64 : __builtin_clzll((unsigned long long)value);
}

template <class T> inline void atomicAdd(T *to, T value)
{
    *to += value;
}

inline void atomicMax(uint32_t *to, uint32_t value)
{
    *to = value > *to ? value : *to;
}

/* Macros, since a newer C library has functions of these names. */
#define rsqrt(x) (1 / sqrt(x))
#define rsqrtf(x) ((float)rsqrt((double)(x)))
#define sinpi(x) ((double)sinl(M_PIl * (x)))
#define cospi(x) ((double)cosl(M_PIl * (x)))
#define sinpif(x) ((float)sin(M_PI * (x)))
#define cospif(x) ((float)cos(M_PI * (x)))
