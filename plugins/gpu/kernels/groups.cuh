/* The kernels that read a quantized matrix in any scheme. A Group is eight elements of a row: it is
 * made from the row and its own number, and has the members `row`, `first` and `count`. Beside it
 * stands a function expand(args, group, elements), which gives zeros past the end of the row. */
#pragma once

#include "quantized.cuh"

template <class Group, class Visit>
DEVICE void for_each_group(const gpu_quantized_args &args, Visit visit)
{
    for (i64 at = first_thread(); at < args.rows * args.groups; at += all_threads()) {
        const i64 row = at / args.groups;
        visit(Group(args, row, (u32)(at - row * args.groups)));
    }
}

template <class T, class Group> DEVICE void dequantize_groups(const gpu_quantized_args &args)
{
    for_each_group<Group>(args, [&](const Group &group) {
        f32 elements[V];
        expand(args, group, elements);
        store_chunk<T, V>(args.out, {group.row * args.length + group.first, 1, group.count},
                          [&](int i) { return elements[i]; });
    });
}

/* 32 threads share each element of the result, which is a row of x times a row of the matrix. */
template <class T, class Group> DEVICE void linear_of_groups(const gpu_quantized_args &args)
{
    using C = Value<T>;
    constexpr int lanes_log2 = 5, lanes = 1 << lanes_log2;
    const i64 results = args.x_rows * args.rows;
    for (i64 at = first_thread(); at - threadIdx.x < results * lanes; at += all_threads()) {
        const i64 row = at / lanes / args.x_rows, x_row = at / lanes % args.x_rows;
        C total = 0;
        for (u32 number = threadIdx.x % lanes; row < args.rows && number < args.groups;
             number += lanes) {
            const Group group(args, row, number);
            const auto x =
                Chunk<T, V>::load(args.x, {x_row * args.x_stride + group.first, 1, group.count});
            f32 elements[V];
            expand(args, group, elements);
            UNROLLED for (int i = 0; i < V; i++)
            {
                total += x[i] * elements[i];
            }
        }
        store_sum<T>(args, x_row, row, lanes_log2, total);
    }
}

/* A block makes a few groups of one row of the result, and its threads share out the matrix's rows.
 */
template <class T, class Group> DEVICE void matmul_of_groups(const gpu_quantized_args &args)
{
    using C = Value<T>;
    constexpr int across = 1 << GPU_QUANTIZED_STRIP_LOG2;
    const i64 strips = (args.groups + across - 1) / across;
    for (i64 task = blockIdx.x; task < strips * args.x_rows; task += gridDim.x) {
        const i64 x_row = task % args.x_rows;
        const u32 number = (u32)(task / args.x_rows) * across + threadIdx.x % across;
        C totals[V] = {};
        for (i64 row = threadIdx.x / across; number < args.groups && row < args.rows;
             row += GPU_BLOCK / across) {
            const C x = decode<T>(((const Bits<T> *)args.x)[x_row * args.x_stride + row]);
            f32 elements[V];
            expand(args, Group(args, row, number), elements);
            UNROLLED for (int i = 0; i < V; i++)
            {
                totals[i] += x * elements[i];
            }
        }
        UNROLLED for (int i = 0; i < V; i++)
        {
            totals[i] = sum_of_lanes(
                {GPU_QUANTIZED_STRIP_LOG2, GPU_BLOCK_LOG2 - GPU_QUANTIZED_STRIP_LOG2}, totals[i]);
        }
        if (threadIdx.x < across && number < args.groups) {
            const Group group(args, 0, number);
            store_chunk<T, V>(args.out, {x_row * args.length + group.first, 1, group.count},
                              [&](int i) { return totals[i]; });
        }
    }
}

/* Defines the three kernels for one kind of group, under these names. */
#define GPU_GROUP_KERNELS(Group, dequantize, linear, matmul)                                       \
    GPU_GROUP_KERNEL(Group, dequantize, dequantize_groups)                                         \
    GPU_GROUP_KERNEL(Group, linear, linear_of_groups)                                              \
    GPU_GROUP_KERNEL(Group, matmul, matmul_of_groups)
#define GPU_GROUP_KERNEL(Group, name, body)                                                        \
    template <class T> DEVICE void name(const gpu_quantized_args &args)                            \
    {                                                                                              \
        body<T, Group>(args);                                                                      \
    }                                                                                              \
    GPU_FOR_FLOATS(name, gpu_quantized_args, name)
