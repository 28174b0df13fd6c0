/* What the kernels on quantized matrices share. */
#pragma once

#include "lines.cuh"

constexpr int V = GPU_QUANTIZED_GROUP;

/* Adds up the lanes' shares of one element of a linear's result. Every thread must call it. */
template <class T>
DEVICE void store_sum(const gpu_quantized_args &args, i64 x_row, i64 row, int lanes_log2,
                      Value<T> share)
{
    Value<T> total = sum_of_lanes({0, lanes_log2}, share);
    if (threadIdx.x % (1U << lanes_log2) == 0 && row < args.rows) {
        total += args.bias ? decode<T>(((const Bits<T> *)args.bias)[row]) : 0;
        ((Bits<T> *)args.out)[x_row * args.rows + row] = encode<T>(total);
    }
}
