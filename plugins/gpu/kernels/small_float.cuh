/* The floats of 8 bits and fewer, to and from f32. */
#pragma once

#include "element.cuh"

/* Stands for all of them, told apart at run time. */
struct small {
    f32 widened;
};

/* A format with a sign, which is all of them but f8e8m0. */
struct SmallFormat {
    int fraction_bits, bias;
    u32 sign;
    u32 largest; /* the code of the largest finite value */
    u32 nan;     /* 0 in a format without one */
};

DEVICE SmallFormat small_format(int dtype)
{
    switch (dtype) {
    case TN_F8E4M3:
        return {3, 7, 0x80, 0x7e, 0x7f};
    case TN_F8E5M2:
        return {2, 15, 0x80, 0x7b, 0x7e};
    case TN_F6E2M3:
        return {3, 1, 0x20, 0x1f, 0};
    case TN_F6E3M2:
        return {2, 3, 0x20, 0x1f, 0};
    default:
        return {1, 1, 0x8, 0x7, 0};
    }
}

DEVICE f32 power_of_two(int exponent)
{
    return same_bits<f32>((u32)(exponent + 127) << 23);
}

DEVICE f32 decode_small(u32 code, const SmallFormat &format)
{
    const u32 size = code & (format.sign - 1);
    f32 value = same_bits<f32>((size << (23 - format.fraction_bits)) + ((127 - format.bias) << 23));
    if (size >> format.fraction_bits == 0) {
        value = (f32)size * power_of_two(1 - format.bias - format.fraction_bits);
    } else if (size > format.largest) {
        value = size == 0x7c ? INFINITY : NAN;
    }
    return (code & format.sign) != 0 ? -value : value;
}

/* The code after the largest is what overflow gives without saturation: NaN or infinity. */
DEVICE u32 encode_small(f32 value, const SmallFormat &format, bool saturate)
{
    const int dropped = 23 - format.fraction_bits;
    const f32 size = fabs(value);
    const u32 bits = same_bits<u32>(size), sign = same_bits<i32>(value) < 0 ? format.sign : 0;
    const u32 normal = ((bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped) -
                       ((127 - format.bias) << format.fraction_bits);
    /* Adding a number whose last place is worth one subnormal step rounds to such steps. */
    const f32 anchor = power_of_two(1 - format.bias + dropped);
    const u32 subnormal = same_bits<u32>(size + anchor) - same_bits<u32>(anchor);
    const u32 code = size < power_of_two(1 - format.bias) ? subnormal : normal;
    if (value != value) {
        return format.nan != 0 ? sign | format.nan : 0;
    }
    return sign | lesser(code, format.largest + (!saturate && format.nan != 0));
}

#if GPU_SM >= 89
/* encode_small of two values as f8e4m3 or f8e5m2, in one instruction. */
DEVICE u32 saturate_pair(f32 low, f32 high, int dtype)
{
    u16 both;
    if (dtype == TN_F8E4M3) {
        asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(both) : "f"(high), "f"(low));
    } else {
        asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(both) : "f"(high), "f"(low));
    }
    return both;
}
#endif

DEVICE f32 decode_e8m0(u32 code)
{
    return code == 255 ? NAN : same_bits<f32>(code == 0 ? 0x400000U : code << 23);
}

/* Code 0 is a subnormal of f32, so the first tie is not where the others are. */
DEVICE u32 encode_e8m0(f32 value)
{
    const u32 bits = same_bits<u32>(fabs(value));
    if (!(value >= 0)) {
        return 255;
    }
    return bits < 0x600000U ? 0 : lesser((bits + 0x400000U) >> 23, 254U);
}

/* The code of element `at` of a dtype that may be packed. */
DEVICE u32 load_code(const gpu_array &from, i64 at)
{
    const u8 *first = (const u8 *)from.data + (at * from.bits >> 3);
    const int shift = (int)(at * from.bits & 7);
    const u32 both = first[0] | (shift + from.bits > 8 ? first[1] << 8 : 0);
    return both >> shift & ((1U << from.bits) - 1);
}

DEVICE f32 load_small(const gpu_array &from, i64 at)
{
    const u32 code = load_code(from, at);
    return from.dtype == TN_F8E8M0 ? decode_e8m0(code)
                                   : decode_small(code, small_format(from.dtype));
}
