/* Quantized matrices. A thread takes a group of eight values, which is whole bytes in every scheme.
 */
#include "quantized.cuh"
#include "small_float.cuh"

struct Group {
    i64 row;
    u32 first; /* its column */
    int count;
    u8 *bytes;
    int byte_count;

    DEVICE Group(const gpu_quantized_args &args, i64 down, u32 number)
        : row(down), first(number * V)
    {
        const i64 offset = (i64)number * args.values.bits;
        count = (int)lesser<u32>(V, args.length - first);
        bytes = (u8 *)args.values.data + row * args.byte_stride + offset;
        byte_count = (int)lesser<i64>(args.values.bits, args.row_bytes - offset);
    }

    DEVICE u64 load() const
    {
        if (byte_count == 8 && (uintptr_t)bytes % 8 == 0) {
            return *(const u64 *)bytes;
        }
        if (byte_count == 4 && (uintptr_t)bytes % 4 == 0) {
            return *(const u32 *)bytes;
        }
        u64 codes = 0;
        UNROLLED for (int i = 0; i < V; i++)
        {
            codes |= i < byte_count ? (u64)bytes[i] << 8 * i : 0;
        }
        return codes;
    }

    DEVICE i64 scale_at(const gpu_quantized_args &args, int i) const
    {
        return row * args.scale_stride + (first + lesser(i, count - 1)) / args.block;
    }
};

DEVICE bool is_mx(const gpu_quantized_args &args)
{
    return args.scales.dtype == TN_F8E8M0;
}

DEVICE f32 load_scale(const gpu_quantized_args &args, i64 at)
{
    return is_mx(args) ? decode_e8m0(((const u8 *)args.scales.data)[at])
                       : ((const f32 *)args.scales.data)[at];
}

/* Past the end of the row the elements are 0. */
DEVICE void expand(const gpu_quantized_args &args, const Group &group, f32 (&elements)[V])
{
    const int bits = args.values.bits;
    const u64 codes = group.load();
    const f32 scale = load_scale(args, group.scale_at(args, 0));
    if (is_mx(args)) {
        const SmallFormat format = small_format(args.values.dtype);
        UNROLLED for (int i = 0; i < V; i++)
        {
            elements[i] = decode_small((u32)(codes >> i * bits) & ((1U << bits) - 1), format);
        }
    } else {
        UNROLLED for (int i = 0; i < V; i++)
        {
            elements[i] =
                (f32)(bits == 8 ? (i8)(codes >> 8 * i) : (i32)((u32)codes << (28 - 4 * i)) >> 28);
        }
    }
    if (args.block % V == 0 && group.count == V) {
        UNROLLED for (int i = 0; i < V; i++)
        {
            elements[i] *= scale;
        }
        return;
    }
    UNROLLED for (int i = 0; i < V; i++)
    {
        elements[i] = i < group.count ? elements[i] * load_scale(args, group.scale_at(args, i)) : 0;
    }
}

template <class Visit> DEVICE void for_each_group(const gpu_quantized_args &args, Visit visit)
{
    for (i64 at = first_thread(); at < args.rows * args.groups; at += all_threads()) {
        const i64 row = at / args.groups;
        visit(Group(args, row, (u32)(at - row * args.groups)));
    }
}

template <class T> DEVICE void dequantize(const gpu_quantized_args &args)
{
    for_each_group(args, [&](const Group &group) {
        f32 elements[V];
        expand(args, group, elements);
        store_chunk<T, V>(args.out, {group.row * args.length + group.first, 1, group.count},
                          [&](int i) { return elements[i]; });
    });
}

/* 32 threads share each element of the result, which is a row of x times a row of the matrix. */
template <class T> DEVICE void quantized_linear(const gpu_quantized_args &args)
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
template <class T> DEVICE void quantized_matmul(const gpu_quantized_args &args)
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

/* Raises each block's entry in `largest` to the bits of its largest magnitude, among which NaN's
 * are the highest. */
template <class T> DEVICE void find_largest(const gpu_quantized_args &args)
{
    for_each_group(args, [&](const Group &group) {
        const auto x =
            Chunk<T, V>::load(args.x, {group.row * args.x_stride + group.first, 1, group.count});
        u32 most = 0;
        UNROLLED for (int i = 0; i < V; i++)
        {
            const u32 size = same_bits<u32>((f32)x[i]) & 0x7fffffffU;
            most = size > most ? size : most;
            if (i == V - 1 || args.block % V != 0) {
                u32 *entry = args.largest + group.scale_at(args, i);
                if (most > *entry) {
                    atomicMax(entry, most);
                }
                most = 0;
            }
        }
    });
}

/* Gives the code of `x`, and if it `leads` its block, stores the block's scale too. */
DEVICE u32 quantize_one(const gpu_quantized_args &args, f32 x, i64 block, bool leads)
{
    const u32 largest = args.largest[block];
    const bool finite = largest < 0x7f800000U;
    if (is_mx(args)) {
        const u32 headroom = args.values.bits == 8 ? 8 : 2, exponent = largest >> 23;
        const u32 scale = !finite ? 255 : exponent > headroom ? exponent - headroom : 0;
        if (leads) {
            ((u8 *)args.scales.data)[block] = (u8)scale;
        }
        return finite ? encode_small(x / decode_e8m0(scale), small_format(args.values.dtype), true)
                      : 0;
    }
    const f32 limit = args.values.bits == 8 ? 127 : 7;
    const f32 scale = finite ? same_bits<f32>(largest) / limit : NAN;
    if (leads) {
        ((f32 *)args.scales.data)[block] = scale;
    }
    const i32 value = scale > 0 ? (i32)fmax(-limit, fmin(limit, rint(x / scale))) : 0;
    return (u32)value & ((1U << args.values.bits) - 1);
}

template <class T> DEVICE void quantize(const gpu_quantized_args &args)
{
    for_each_group(args, [&](const Group &group) {
        const Bits<T> *x = (const Bits<T> *)args.x + group.row * args.x_stride + group.first;
        const bool owns_scales = group.row == 0 || args.scale_stride != 0;
        u64 codes = 0;
        ROLLED for (int i = 0; i < group.count; i++)
        {
            const bool leads = owns_scales && (group.first + i) % args.block == 0;
            codes |= (u64)quantize_one(args, (f32)decode<T>(x[i]), group.scale_at(args, i), leads)
                     << i * args.values.bits;
        }
        ROLLED for (int i = 0; i < group.byte_count; i++)
        {
            group.bytes[i] = (u8)(codes >> 8 * i);
        }
    });
}

GPU_FOR_FLOATS(dequantize, gpu_quantized_args, dequantize)
GPU_FOR_FLOATS(quantized_linear, gpu_quantized_args, quantized_linear)
GPU_FOR_FLOATS(quantized_matmul, gpu_quantized_args, quantized_matmul)
GPU_FOR_FLOATS(find_largest, gpu_quantized_args, find_largest)
GPU_FOR_FLOATS(quantize, gpu_quantized_args, quantize)
