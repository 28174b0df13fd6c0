/* The elements of the schemes that have codes, as <tenon/scheme.h> defines them. */
#pragma once

#include "quantized.cuh"

#include <tenon/scheme.h>

/* The codes of the eight elements from `first` on, a byte for each. */
DEVICE u64 load_codes(const gpu_quantized_args &args, i64 row, u32 first)
{
    const u8 *plane = (const u8 *)args.values.data + row * args.byte_stride;
    u64 codes = 0;
    int place = 0;
    ROLLED for (int width = 8; width > 0; width /= 2)
    {
        if (!(args.values.bits & width)) {
            continue;
        }
        ROLLED for (u32 i = 0; i < V && first + i < args.length; i++)
        {
            const u64 bit = (u64)(first + i) * width;
            codes |= (u64)(plane[bit / 8] >> bit % 8 & ((1U << width) - 1)) << (8 * i + place);
        }
        plane += ((u64)args.length * width + 7) / 8;
        place += width;
    }
    return codes;
}

/* A record need not be aligned. */
DEVICE f32 load_step(const u8 *bytes)
{
    return same_bits<f32>(bytes[0] | (u32)bytes[1] << 8 | (u32)bytes[2] << 16 | (u32)bytes[3] << 24);
}

DEVICE f32 load_wide_scale(const gpu_quantized_args &args, i64 at)
{
    return args.scales.dtype == TN_F16 ? half_to_float(((const u16 *)args.scales.data)[at])
                                       : ((const f32 *)args.scales.data)[at];
}

DEVICE f32 nl4_level(u32 code)
{
    constexpr i8 levels[] = {TN_NL4_LEVELS};
    i32 level = 0;
    UNROLLED for (u32 i = 0; i < 16; i++)
    {
        level = code == i ? levels[i] : level;
    }
    return (f32)level;
}

DEVICE f32 element_of_code(const gpu_quantized_args &args, i64 row, u32 column, u32 code)
{
    const i64 scales = row * args.scale_stride, block = column / args.block;
    if (args.scheme == TN_SCHEME_NESTED) {
        const u32 blocks = TN_NESTED_GROUP / args.block;
        const u8 *record = (const u8 *)args.scales.data + scales +
                           (i64)(column / TN_NESTED_GROUP) * TN_NESTED_RECORD_BYTES(args.block);
        const i8 *factors = (const i8 *)record + 8 + block % blocks;
        return rounded_product((f32)code, load_step(record) * factors[0]) +
               rounded_product(load_step(record + 4), factors[blocks]);
    }
    if (args.scheme == TN_SCHEME_AFFINE) {
        return rounded_product((f32)code, load_wide_scale(args, scales + 2 * block)) +
               load_wide_scale(args, scales + 2 * block + 1);
    }
    const f32 level = args.scheme == TN_SCHEME_NL4 ? nl4_level(code)
                                                   : (f32)((i32)code - (1 << (args.values.bits - 1)));
    return level * load_wide_scale(args, scales + block);
}
