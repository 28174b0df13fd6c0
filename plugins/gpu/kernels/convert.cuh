/* One value, from any dtype that computes to any other. */
#pragma once

#include "element.cuh"

/* An int as its sign and magnitude, which covers i64 and u64 alike. */
struct Whole {
    u64 size;
    bool negative;
};

DEVICE Whole as_source(i64 value, int dtype)
{
    const bool negative = value < 0 && dtype != TN_U64;
    return {negative ? 0 - (u64)value : (u64)value, negative};
}

template <class C> DEVICE C as_source(C value, int)
{
    return value;
}

template <class To, class C> DEVICE To to_float(C value)
{
    return (To)value;
}

template <class To> DEVICE To to_float(Whole value)
{
    return value.negative ? -(To)value.size : (To)value.size;
}

/* Rounds toward zero and sets the last bit if that lost anything. Rounding the result to a narrower
 * float then gives what rounding once would. */
DEVICE f32 to_odd(f32 value)
{
    return value;
}

DEVICE f32 to_odd(f64 value)
{
    const f32 nearest = (f32)value;
    if (nearest == value || value != value) {
        return nearest;
    }
    return same_bits<f32>((same_bits<u32>(nearest) - (fabs((f64)nearest) > fabs(value))) | 1);
}

DEVICE f32 to_odd(Whole value)
{
    const int dropped = 40 - __clzll((long long)(value.size | 0x800000));
    const u64 kept = value.size >> dropped;
    value.size = (kept | (kept << dropped != value.size)) << dropped;
    return to_float<f32>(value);
}

DEVICE u64 to_int(Whole value, const gpu_array &to)
{
    return to.dtype == TN_BOOL ? value.size != 0 : value.negative ? 0 - value.size : value.size;
}

template <class C> DEVICE u64 to_int(C value, const gpu_array &to)
{
    if (to.dtype == TN_BOOL) {
        return value != 0;
    }
    const bool is_signed = is_signed_int(to.dtype);
    const u64 largest = ~(u64)0 >> (64 - to.bits + is_signed);
    const C size = fabs(value);
    const u64 whole = size < (C)0x1p64 ? (u64)size : value != value ? 0 : ~(u64)0;
    return value < 0 ? 0 - lesser(whole, is_signed ? largest + 1 : 0) : lesser(whole, largest);
}
