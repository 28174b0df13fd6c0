/* Quantized matrices in the schemes that have codes, as <tenon/scheme.h> defines them. A
 * thread takes a group of eight elements, which is whole bytes in every plane. */
#define GPU_WOULD_SPILL 1
#include "groups.cuh"

#include <tenon/scheme.h>

/* An element is near code * scale + offset. */
struct Scaling {
    f32 scale, offset;
};

struct Codes {
    i64 row;
    u32 first; /* its column */
    int count;

    DEVICE Codes(const gpu_quantized_args &args, i64 down, u32 number)
        : row(down), first(number * V), count((int)lesser<u32>(V, args.length - first))
    {
    }
};

template <class Visit> DEVICE void for_each_eight(const gpu_quantized_args &args, Visit visit)
{
    for_each_group<Codes>(args,
                          [&](const Codes &group) { visit(group.row, group.first, group.count); });
}

/* Visits each plane with its width, the place of its bits in a code, and where a group is in it. */
template <class Visit>
DEVICE void for_each_plane(const gpu_quantized_args &args, i64 row, u32 first, Visit visit)
{
    u8 *plane = (u8 *)args.values.data + row * args.byte_stride;
    ROLLED for (u32 width = 8, place = 0; width > 0; width /= 2)
    {
        if (args.values.bits & width) {
            visit(width, place, plane + (u64)first / 8 * width);
            plane += ((u64)args.length * width + 7) / 8;
            place += width;
        }
    }
}

DEVICE bool has_offsets(const gpu_quantized_args &args)
{
    return args.scheme == TN_SCHEME_AFFINE || args.scheme == TN_SCHEME_NESTED;
}

DEVICE f32 centre_of(const gpu_quantized_args &args)
{
    return args.scheme == TN_SCHEME_CENTERED ? (f32)(1 << (args.values.bits - 1)) : 0;
}

DEVICE u8 *record_of(const gpu_quantized_args &args, i64 row, u32 column)
{
    return (u8 *)args.scales.data + row * args.scale_stride +
           (i64)(column / TN_NESTED_GROUP) * TN_NESTED_RECORD_BYTES(args.block);
}

/* Not for nested. */
DEVICE i64 scale_index(const gpu_quantized_args &args, i64 row, u32 column)
{
    return row * args.scale_stride + (i64)(column / args.block) * (1 + has_offsets(args));
}

/* A record need not be aligned. */
DEVICE f32 load_step(const u8 *bytes)
{
    return same_bits<f32>(bytes[0] | (u32)bytes[1] << 8 | (u32)bytes[2] << 16 |
                          (u32)bytes[3] << 24);
}

DEVICE f32 load_wide_scale(const gpu_quantized_args &args, i64 at)
{
    return args.scales.dtype == TN_F16 ? half_to_float(((const u16 *)args.scales.data)[at])
                                       : ((const f32 *)args.scales.data)[at];
}

/* The levels are the bytes of two constants, since an array would lie in local memory. */
constexpr u64 eight_nl4_levels(int first)
{
    constexpr i8 levels[] = {TN_NL4_LEVELS};
    u64 bytes = 0;
    for (int i = 0; i < 8; i++) {
        bytes |= (u64)(u8)levels[first + i] << 8 * i;
    }
    return bytes;
}
constexpr u64 LOW_NL4_LEVELS = eight_nl4_levels(0), HIGH_NL4_LEVELS = eight_nl4_levels(8);

DEVICE f32 nl4_level(u32 code)
{
    return (i8)((code < 8 ? +LOW_NL4_LEVELS : +HIGH_NL4_LEVELS) >> code % 8 * 8);
}

DEVICE Scaling load_line(const gpu_quantized_args &args, i64 row, u32 column)
{
    if (args.scheme == TN_SCHEME_NESTED) {
        const u8 *record = record_of(args, row, column);
        const i8 *factors = (const i8 *)record + 8 + column % TN_NESTED_GROUP / args.block;
        return {load_step(record) * factors[0],
                rounded_product(load_step(record + 4), factors[TN_NESTED_GROUP / args.block])};
    }
    const i64 at = scale_index(args, row, column);
    return {load_wide_scale(args, at), has_offsets(args) ? load_wide_scale(args, at + 1) : -0.0F};
}

/* The bytes that a group has in one plane. */
DEVICE u64 load_plane(const u8 *bytes, u32 count)
{
    if (count == 8 && (uintptr_t)bytes % 8 == 0) {
        return *(const u64 *)bytes;
    }
    if (count == 4 && (uintptr_t)bytes % 4 == 0) {
        return *(const u32 *)bytes;
    }
    u64 packed = 0;
    ROLLED for (u32 i = 0; i < count; i++)
    {
        packed |= (u64)bytes[i] << 8 * i;
    }
    return packed;
}

DEVICE f32 element_of(const gpu_quantized_args &args, u32 code, Scaling line)
{
    const f32 level = args.scheme == TN_SCHEME_NL4 ? nl4_level(code) : code - centre_of(args);
    return rounded_product(level, line.scale) + line.offset;
}

DEVICE void expand(const gpu_quantized_args &args, const Codes &group, f32 (&elements)[V])
{
    u64 codes = 0; /* a byte for each */
    for_each_plane(args, group.row, group.first, [&](u32 width, u32 place, const u8 *bytes) {
        const u64 packed = load_plane(bytes, (group.count * width + 7) / 8);
        UNROLLED for (int i = 0; i < V; i++)
        {
            codes |= (u64)(((u32)(packed >> i * width) & ((1U << width) - 1)) << place) << 8 * i;
        }
    });
    if (args.block % V == 0 && group.count == V) {
        const Scaling line = load_line(args, group.row, group.first);
        UNROLLED for (int i = 0; i < V; i++)
        {
            elements[i] = element_of(args, (u8)(codes >> 8 * i), line);
        }
        return;
    }
    /* The elements move down past one copy of the work, since an index that is not a constant would
     * put them in local memory. */
    UNROLLED for (int i = 0; i < V; i++)
    {
        elements[i] = 0;
    }
    ROLLED for (int turn = 0; turn < V; turn++, codes >>= 8)
    {
        UNROLLED for (int i = 1; i < V; i++)
        {
            elements[i - 1] = elements[i];
        }
        elements[V - 1] =
            turn < group.count
                ? element_of(args, (u8)codes, load_line(args, group.row, group.first + turn))
                : 0;
    }
}

/* Unsigned ints that are ordered as the floats are, with a NaN beyond the infinity of its sign. */
DEVICE u32 key_of(f32 value)
{
    const u32 bits = same_bits<u32>(value);
    return bits >> 31 ? ~bits : bits | 0x80000000U;
}

/* Either zero gives +0. */
DEVICE f32 value_of(u32 key)
{
    const u32 bits = key >> 31 ? key & 0x7fffffffU : ~key;
    return same_bits<f32>(bits << 1 ? bits : 0);
}

/* `largest` has two entries for each block: the key of its greatest element, and the complement of
 * that of its least. */
DEVICE u32 *range_of(const gpu_quantized_args &args, i64 row, u32 column)
{
    const i64 blocks = args.scale_stride ? (args.length - 1) / args.block + 1 : 0;
    return args.largest + 2 * (row * blocks + column / args.block);
}

template <class T> DEVICE f32 element_at(const gpu_quantized_args &args, i64 row, u32 column)
{
    return (f32)decode<T>(((const Bits<T> *)args.x)[row * args.x_stride + column]);
}

template <class T> DEVICE void find_ranges(const gpu_quantized_args &args)
{
    for_each_eight(args, [&](i64 row, u32 first, u32 count) {
        ROLLED for (u32 i = 0; i < 2 * count; i++)
        {
            const u32 own = key_of(element_at<T>(args, row, first + i / 2));
            const u32 key = i % 2 ? ~own : own;
            u32 *entry = range_of(args, row, first + i / 2) + i % 2;
            if (key > *entry) {
                atomicMax(entry, key);
            }
        }
    });
}

DEVICE bool is_finite(f32 value)
{
    return (same_bits<u32>(value) & 0x7fffffffU) < 0x7f800000U;
}

/* Before it is rounded to what can be stored. */
DEVICE Scaling best_line(const gpu_quantized_args &args, i64 row, u32 column)
{
    const u32 *range = range_of(args, row, column);
    const f32 high = value_of(range[0]), low = value_of(~range[1]);
    if (!is_finite(low) || !is_finite(high)) {
        return {NAN, NAN};
    }
    if (has_offsets(args)) {
        return {(high - low) / (f32)((1 << args.values.bits) - 1), low};
    }
    const f32 far = high > -low ? high : low;
    return {value_of(key_of(far / -(args.scheme == TN_SCHEME_NL4 ? 127 : centre_of(args)))), 0};
}

DEVICE void store_wide_scale(const gpu_quantized_args &args, i64 at, f32 value)
{
    if (args.scales.dtype == TN_F16) {
        ((u16 *)args.scales.data)[at] = float_to_half(value);
    } else {
        ((f32 *)args.scales.data)[at] = value;
    }
}

/* The line of a block as it is stored, which the thread that `leads` the block does. */
DEVICE Scaling plain_line(const gpu_quantized_args &args, i64 row, u32 column, bool leads)
{
    Scaling line = best_line(args, row, column);
    if (args.scales.dtype == TN_F16) {
        line = {half_to_float(float_to_half(line.scale)),
                half_to_float(float_to_half(line.offset))};
    }
    line = is_finite(line.scale) && is_finite(line.offset) ? line : Scaling{NAN, NAN};
    if (leads) {
        store_wide_scale(args, scale_index(args, row, column), line.scale);
    }
    if (leads && has_offsets(args)) {
        store_wide_scale(args, scale_index(args, row, column) + 1, line.offset);
    }
    return line;
}

DEVICE i32 factor_of(f32 value, f32 step)
{
    return step > 0 ? (i32)fmax(-127.0F, fmin(127.0F, rint(value / step))) : 0;
}

/* The same in nested, where the first thread of a record stores all of it. */
DEVICE Scaling nested_line(const gpu_quantized_args &args, i64 row, u32 column)
{
    const u32 start = column - column % TN_NESTED_GROUP, blocks = TN_NESTED_GROUP / args.block;
    const u32 end = lesser<u32>(start + TN_NESTED_GROUP, args.length);
    Scaling steps = {0, 0};
    bool finite = true;
    ROLLED for (u32 at = start; at < end; at += args.block)
    {
        const Scaling best = best_line(args, row, at);
        finite &= is_finite(best.scale);
        steps = {fmax(steps.scale, best.scale),
                 fmax(steps.offset, fmax(best.offset, -best.offset))};
    }
    steps = finite ? Scaling{steps.scale / 127, value_of(key_of(steps.offset)) / 127}
                   : Scaling{NAN, NAN};
    u8 *record = record_of(args, row, column);
    ROLLED for (u32 i = 0; i < blocks && column == start; i++)
    {
        const u32 at = start + i * args.block;
        const Scaling best = at < end ? best_line(args, row, at) : Scaling{0, 0};
        record[8 + i] = (u8)factor_of(best.scale, steps.scale);
        record[8 + blocks + i] = (u8)factor_of(best.offset, steps.offset);
        if (i < 8) {
            record[i] = (u8)(same_bits<u32>(i < 4 ? steps.scale : steps.offset) >> i % 4 * 8);
        }
    }
    const Scaling own = best_line(args, row, column);
    return {steps.scale * factor_of(own.scale, steps.scale),
            rounded_product(steps.offset, (f32)factor_of(own.offset, steps.offset))};
}

DEVICE u32 code_of(const gpu_quantized_args &args, f32 x, Scaling line)
{
    if (!is_finite(line.scale)) {
        return 0;
    }
    const f32 ratio = line.scale != 0 ? (x - line.offset) / line.scale : 0;
    if (args.scheme != TN_SCHEME_NL4) {
        return (u32)fmax(0.0F,
                         fmin((f32)((1 << args.values.bits) - 1), rint(ratio) + centre_of(args)));
    }
    u32 code = 0;
    UNROLLED for (u32 next = 1; next < 16; next++)
    {
        code += ratio > (nl4_level(next - 1) + nl4_level(next)) / 2;
    }
    return code;
}

template <class T> DEVICE void quantize_codes(const gpu_quantized_args &args)
{
    for_each_eight(args, [&](i64 row, u32 first, u32 count) {
        const bool owns_scales = row == 0 || args.scale_stride != 0;
        Scaling line = {0, 0};
        u64 codes = 0;
        ROLLED for (u32 i = 0; i < count; i++)
        {
            const bool leads = (first + i) % args.block == 0;
            if (i == 0 || leads) {
                line = args.scheme == TN_SCHEME_NESTED
                           ? nested_line(args, row, first + i)
                           : plain_line(args, row, first + i, leads && owns_scales);
            }
            codes |= (u64)code_of(args, element_at<T>(args, row, first + i), line) << 8 * i;
        }
        for_each_plane(args, row, first, [&](u32 width, u32 place, u8 *bytes) {
            u64 packed = 0;
            ROLLED for (u32 i = 0; i < count; i++)
            {
                packed |= (codes >> (8 * i + place) & ((1U << width) - 1)) << i * width;
            }
            ROLLED for (u32 i = 0; 8 * i < count * width; i++)
            {
                bytes[i] = (u8)(packed >> 8 * i);
            }
        });
    });
}

GPU_GROUP_KERNELS(Codes, dequantize_codes, codes_linear, codes_matmul)
GPU_FOR_FLOATS(find_ranges, gpu_quantized_args, find_ranges)
GPU_FOR_FLOATS(quantize_codes, gpu_quantized_args, quantize_codes)
