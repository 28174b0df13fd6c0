/* Pairs of bf16 values, one to a 32-bit lane, as AVX512-BF16 multiplies them. Only the build for
 * AVX-512 has the instructions, and only where the instance has `bf16`. The others have stand-ins.
 */
#ifndef CPU_PAIRS_H
#define CPU_PAIRS_H

#include "half.h"

/* Adds to each lane's sum the products of its two halves of a and b. It is assembly so that no file
 * needs a flag with which the compiler could use the extension elsewhere. */
CPU_INLINE vf32 pairs_multiply_add(vf32 sums, vu32 a, vu32 b)
{
#if VECTOR_BYTES == 64
    __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
#else
    sums += (vf32)(a & 0xffff0000) * (vf32)(b & 0xffff0000);
    return sums + (vf32)(a << 16) * (vf32)(b << 16);
#endif
}

CPU_INLINE void store_rounded(uint16_t *to, vf32 value)
{
#if VECTOR_BYTES == 64
    vu16_half rounded;
    __asm__("vcvtneps2bf16 %1, %0" : "=v"(rounded) : "v"(value));
    *(vu16_half *)to = rounded;
#else
    vf32_store_bf16(to, value);
#endif
}

/* The pairs of two vectors whose values bf16 holds exactly. */
CPU_INLINE vu32 pairs_of_exact(vf32 first, vf32 second)
{
    return (vu32)first >> 16 | (vu32)second;
}

/* The same for any values, which are rounded to nearest. */
CPU_INLINE vu32 pairs_of_rounded(vf32 first, vf32 second)
{
#if VECTOR_BYTES == 64
    vi64 both;
    __asm__("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both) : "v"(first), "v"(second));
    return (vu32)_mm512_permutexvar_epi16((vi64)(vi32_iota() * 0x10001 + 0x100000), both);
#else
    uint16_t rounded[2 * VF32_LANES];
    vf32_store_bf16(rounded, first);
    vf32_store_bf16(rounded + VF32_LANES, second);
    return pairs_of_exact(vf32_load_bf16(rounded), vf32_load_bf16(rounded + VF32_LANES));
#endif
}

#endif
