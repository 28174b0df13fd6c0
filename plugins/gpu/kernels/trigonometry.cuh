/* sin, cos and tan. The vendors' own keep an array in local memory to reduce large arguments, and a
 * kernel that holds them reserves it for every op. Their sinpi and cospi need none. */
#pragma once

#include "element.cuh"

/* The binary digits of 2 / pi, from 64 places before the point. */
static __device__ const u64 two_over_pi[20] = {0,
                                               0xa2f9836e4e441529,
                                               0xfc2757d1f534ddc0,
                                               0xdb6295993c439041,
                                               0xfe5163abdebbc561,
                                               0xb7246e3a424dd2e0,
                                               0x06492eea09d1921c,
                                               0xfe1deb1cb129a73e,
                                               0xe88235f52ebb4484,
                                               0xe99c7026b45f7e41,
                                               0x3991d639835339f4,
                                               0x9c845f8bbdf9283b,
                                               0x1ff897ffde05980f,
                                               0xef2f118b5a0a6d1f,
                                               0x6d367ecf27cb09b7,
                                               0x4f463f669e5fea2d,
                                               0x7527bac7ebe5f17b,
                                               0x3d0739f78a5292ea,
                                               0x6bfb5fb11f8d5d08,
                                               0x56033046fc7b6bab};

/* An angle as quadrant * pi / 2 + rest * pi, with rest within a quarter of 0. */
template <class C> struct Angle {
    u32 quadrant;
    C rest;
};

/* 64 digits of the table, from digit number `first`. */
DEVICE u64 digits_from(int first)
{
    const int word = first / 64, shift = first % 64;
    return two_over_pi[word] << shift | two_over_pi[word + 1] >> 1 >> (63 - shift);
}

/* Payne and Hanek's reduction, for a finite size of at least a half: of size * 2 / pi, only two
 * digits before the point and 126 after it are worked out. */
template <class C> DEVICE Angle<C> reduce_angle(C size)
{
    constexpr int fraction_bits = sizeof(C) == 4 ? 23 : 52, bias = sizeof(C) == 4 ? 127 : 1023;
    const u64 bits = same_bits<Bits<C>>(size), unit = (u64)1 << fraction_bits;
    const u64 whole = (bits & (unit - 1)) | unit;
    const int first = (int)(bits >> fraction_bits) - bias - fraction_bits + 62;

    const u64 middle = digits_from(first + 64),
              carried = __umul64hi(whole, digits_from(first + 128));
    u64 low = whole * middle + carried;
    u64 high = whole * digits_from(first) + __umul64hi(whole, middle) + (low < carried);

    const bool past_half = (high >> 61 & 1) != 0;
    const u32 quadrant = (u32)(high >> 62) + past_half;
    high = (past_half ? ~high : high) & (((u64)1 << 62) - 1);
    low = past_half ? ~low : low;
    const C rest = ((C)high + (C)low * (C)0x1p-64) * (C)0x1p-63;
    return {quadrant, past_half ? -rest : rest};
}

/* The sine and cosine of half_turns * pi. */
DEVICE void sine_and_cosine(f32 half_turns, f32 &sine, f32 &cosine)
{
    sine = sinpif(half_turns);
    cosine = cospif(half_turns);
}

DEVICE void sine_and_cosine(f64 half_turns, f64 &sine, f64 &cosine)
{
    sine = sinpi(half_turns);
    cosine = cospi(half_turns);
}

template <class C> DEVICE C trigonometric(int op, C x)
{
    const C size = fabs(x);
    if (!(size < (C)INFINITY)) {
        return x - x;
    }
    if (size < (C)0x1p-30) {
        return op == TN_OP_COS ? 1 : x;
    }
    const Angle<C> angle =
        size < (C)0.75 ? Angle<C>{0, size * (C)0.31830988618379067154} : reduce_angle(size);
    C sine, cosine;
    sine_and_cosine(angle.rest, sine, cosine);

    const u32 quadrant = angle.quadrant + (op == TN_OP_COS);
    const bool odd = (quadrant & 1) != 0;
    C result = odd ? cosine : sine;
    if (op == TN_OP_TAN) {
        result /= odd ? -sine : cosine;
    } else if ((quadrant & 2) != 0) {
        result = -result;
    }
    return op != TN_OP_COS && x < 0 ? -result : result;
}
