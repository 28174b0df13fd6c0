/* Element types, their bits in memory, and the types in which they compute. */
#pragma once

#include <type_traits>

#include "platform.cuh"

using f64 = double;
using f32 = float;
struct f16 {
    uint16_t bits;
};
struct bf16 {
    uint16_t bits;
};
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;

/* Stands for every int dtype and bool, told apart at run time, where a kernel for each would cost
 * more to compile than it gains. */
struct ints {
    i64 widened;
};

template <bool Test, class Yes, class No> using Choose = std::conditional_t<Test, Yes, No>;

template <size_t Bytes>
using Unsigned = Choose<Bytes == 1, u8, Choose<Bytes == 2, u16, Choose<Bytes == 4, u32, u64>>>;

template <class T> using Bits = Unsigned<sizeof(T)>;
template <class T> constexpr bool is_half = std::is_same_v<T, f16> || std::is_same_v<T, bf16>;
template <class T> constexpr bool is_float = std::is_floating_point_v<T> || is_half<T>;

/* The compute type. */
template <class T>
using Value = Choose<is_half<T>, f32,
                     Choose<std::is_same_v<T, ints>, i64,
                            Choose<(sizeof(T) < 4), Choose<std::is_signed_v<T>, i32, u32>, T>>>;

/* The type in which sums and products of C wrap, where signed ones would be undefined. */
template <class C> using Wrapping = Choose<is_float<C>, C, Bits<C>>;

template <class T> DEVICE Value<T> decode(Bits<T> bits)
{
    if constexpr (std::is_same_v<T, f16>) {
        return half_to_float(bits);
    } else if constexpr (std::is_same_v<T, bf16>) {
        return same_bits<f32>((u32)bits << 16);
    } else {
        return same_bits<T>(bits);
    }
}

template <class T> DEVICE Bits<T> encode(Value<T> value)
{
    if constexpr (std::is_same_v<T, f16>) {
        return float_to_half(value);
    } else if constexpr (std::is_same_v<T, bf16>) {
        const u32 bits = same_bits<u32>(value);
        return (u16)((value != value ? 0x7fc00000U : bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
    } else {
        return same_bits<Bits<T>>((T)value);
    }
}

/* Two halves in one word, for which newer chips have one instruction. */
template <class T> DEVICE u32 encode_pair(f32 low, f32 high)
{
#if GPU_SM >= 80
    u32 both;
    if constexpr (std::is_same_v<T, f16>) {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
    } else {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
    }
    return both;
#else
    return encode<T>(low) | (u32)encode<T>(high) << 16;
#endif
}

/* A scalar from the host, which is f32 beside f16 and bf16. */
template <class T> DEVICE Value<T> decode_scalar(u64 bits)
{
    using Given = Choose<is_half<T>, f32, T>;
    return decode<Given>((Bits<Given>)bits);
}

DEVICE bool is_signed_int(int dtype)
{
    return (TN_DTYPES_SIGNED >> dtype & 1) != 0;
}

DEVICE i64 widen_int(u64 bits, const gpu_array &of)
{
    const int spare = is_signed_int(of.dtype) ? 64 - of.bits : 0;
    return (i64)(bits << spare) >> spare;
}

DEVICE u64 load_bits(const gpu_array &from, i64 at)
{
    switch (from.bits) {
    case 8:
        return ((const u8 *)from.data)[at];
    case 16:
        return ((const u16 *)from.data)[at];
    case 32:
        return ((const u32 *)from.data)[at];
    default:
        return ((const u64 *)from.data)[at];
    }
}

DEVICE void store_bits(const gpu_array &to, i64 at, u64 bits)
{
    switch (to.bits) {
    case 8:
        ((u8 *)to.data)[at] = (u8)bits;
        break;
    case 16:
        ((u16 *)to.data)[at] = (u16)bits;
        break;
    case 32:
        ((u32 *)to.data)[at] = (u32)bits;
        break;
    default:
        ((u64 *)to.data)[at] = bits;
    }
}

/* One element of any dtype that computes in C. */
template <class C> DEVICE C load_value(const gpu_array &from, i64 at)
{
    if constexpr (!is_float<C>) {
        return (C)widen_int(load_bits(from, at), from);
    } else {
        if (sizeof(C) == 4 && from.bits == 16) {
            const u16 bits = ((const u16 *)from.data)[at];
            return from.dtype == TN_F16 ? decode<f16>(bits) : decode<bf16>(bits);
        }
        return ((const C *)from.data)[at];
    }
}

template <class C> DEVICE void store_value(const gpu_array &to, i64 at, C value)
{
    if constexpr (!is_float<C>) {
        store_bits(to, at, (u64)value);
    } else if (sizeof(C) == 4 && to.bits == 16) {
        ((u16 *)to.data)[at] = to.dtype == TN_F16 ? encode<f16>(value) : encode<bf16>(value);
    } else {
        ((C *)to.data)[at] = value;
    }
}

/* An unsigned number that orders as `value` does, with NaN last and both zeros equal. */
template <class C> DEVICE Bits<C> order_key(C value, int dtype)
{
    constexpr Bits<C> top = (Bits<C>)1 << (8 * sizeof(C) - 1);
    if constexpr (is_float<C>) {
        const Bits<C> bits = same_bits<Bits<C>>(value + (C)0);
        return value != value ? ~(Bits<C>)0 : (bits & top) != 0 ? ~bits : bits | top;
    } else {
        return (Bits<C>)value ^ (dtype == TN_U64 ? 0 : top);
    }
}

/* Wraps a negative index. One that is out of range is reported, and gives -1. */
DEVICE i64 checked_index(i64 index, i64 limit, gpu_report *report)
{
    if (index < -limit || index >= limit) {
        report->index = index;
        report->limit = limit;
        return -1;
    }
    return index < 0 ? index + limit : index;
}
