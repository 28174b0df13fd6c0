/* All that differs between the compilers of the kernels. A compiler that is neither nvcc nor hipcc
 * defines these macros, and the built-ins, before it reads this file. */
#pragma once

#include "args.h"

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#ifdef __GFX9__
#define GPU_WARP 64
#else
#define GPU_WARP 32
#endif
#define GPU_SHUFFLE_XOR(word, mask) __shfl_xor(word, mask)
#define GPU_BY_VALUE const
#define GPU_BOUNDS(T) __launch_bounds__(GPU_BLOCK)
#elif defined(__CUDACC__)
#define GPU_WARP 32
#define GPU_SHUFFLE_XOR(word, mask) __shfl_xor_sync(0xffffffffU, word, mask)
#define GPU_BY_VALUE const __grid_constant__
/* Unless it is told that one block at a time will do, ptxas may spill to fit in more. It would for
 * 64-bit values, and in the files that define this. */
#ifndef GPU_WOULD_SPILL
#define GPU_WOULD_SPILL 0
#endif
#define GPU_BOUNDS(T) __launch_bounds__(GPU_BLOCK, GPU_WOULD_SPILL || sizeof(T) == 8 ? 1 : 0)
#endif

/* The NVIDIA architecture whose instructions may be used, as 80 for sm_80; else 0. */
#ifdef __CUDA_ARCH__
#define GPU_SM (__CUDA_ARCH__ / 10)
#else
#define GPU_SM 0
#endif

#ifndef GPU_KERNEL
#define GPU_KERNEL(name, Args, T)                                                                  \
    extern "C" __global__ void GPU_BOUNDS(T) name(GPU_BY_VALUE Args args)
#define DEVICE __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#endif

/* Defines the kernel NAME_T as body<T>(args). The host asks for it by that name. */
#define GPU_INSTANCE(name, Args, body, T)                                                          \
    GPU_KERNEL(name##_##T, Args, T)                                                                \
    {                                                                                              \
        body<T>(args);                                                                             \
    }

/* clang-format off */
#define GPU_FOR_COMPUTE(name, Args, body) \
    GPU_INSTANCE(name, Args, body, f32) GPU_INSTANCE(name, Args, body, f64)
#define GPU_FOR_FLOATS(name, Args, body) GPU_FOR_COMPUTE(name, Args, body) \
    GPU_INSTANCE(name, Args, body, f16) GPU_INSTANCE(name, Args, body, bf16)
#define GPU_FOR_SIZES(name, Args, body) \
    GPU_INSTANCE(name, Args, body, u8) GPU_INSTANCE(name, Args, body, u16) \
    GPU_INSTANCE(name, Args, body, u32) GPU_INSTANCE(name, Args, body, u64)
#define GPU_FOR_NUMBERS(name, Args, body) \
    GPU_FOR_FLOATS(name, Args, body) GPU_FOR_SIZES(name, Args, body) \
    GPU_INSTANCE(name, Args, body, i8) GPU_INSTANCE(name, Args, body, i16) \
    GPU_INSTANCE(name, Args, body, i32) GPU_INSTANCE(name, Args, body, i64)
/* clang-format on */

template <class To, class From> DEVICE To same_bits(From from)
{
    static_assert(sizeof(To) == sizeof(From), "the sizes differ");
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}

DEVICE float half_to_float(uint16_t bits)
{
#if GPU_SM
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    return (float)same_bits<_Float16>(bits);
#endif
}

DEVICE uint16_t float_to_half(float value)
{
#if GPU_SM
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    return same_bits<uint16_t>((_Float16)value);
#endif
}

/* A product that is rounded by itself, and is never fused with the addition after it. */
DEVICE float rounded_product(float a, float b)
{
    float product = a * b;
#if GPU_SM
    asm("mul.rn.f32 %0, %1, %2;" : "=f"(product) : "f"(a), "f"(b));
#elif defined(__HIP_DEVICE_COMPILE__)
    asm("" : "+v"(product));
#endif
    return product;
}

/* A grid-stride loop runs from first_thread() in steps of all_threads(). */
DEVICE int64_t first_thread()
{
    return (int64_t)blockIdx.x * GPU_BLOCK + threadIdx.x;
}

DEVICE int64_t all_threads()
{
    return (int64_t)gridDim.x * GPU_BLOCK;
}

template <class T> DEVICE T lesser(T a, T b)
{
    return b < a ? b : a;
}
