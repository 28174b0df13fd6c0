/* Quantized matrices. A thread takes a group of eight values, which is whole bytes in every scheme.
 */
#include "groups.cuh"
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

/* Raises each block's entry in `largest` to the bits of its largest magnitude, among which NaN's
 * are the highest. */
template <class T> DEVICE void find_largest(const gpu_quantized_args &args)
{
    for_each_group<Group>(args, [&](const Group &group) {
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
    for_each_group<Group>(args, [&](const Group &group) {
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

GPU_GROUP_KERNELS(Group, dequantize, quantized_linear, quantized_matmul)
GPU_FOR_FLOATS(find_largest, gpu_quantized_args, find_largest)
GPU_FOR_FLOATS(quantize, gpu_quantized_args, quantize)
