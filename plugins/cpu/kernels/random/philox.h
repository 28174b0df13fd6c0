/* Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (2011), on one block
 * to each 64-bit lane. A word is the low half of its lane; the high half holds anything. */
#ifndef CPU_PHILOX_H
#define CPU_PHILOX_H

#include "kernels/simd/vector.h"

typedef unsigned long long philox_words __attribute__((vector_size(VECTOR_BYTES)));

typedef struct philox_blocks {
    philox_words word[4];
} philox_blocks;

CPU_INLINE philox_words philox_multiply(philox_words words, uint32_t factor)
{
#ifdef VECTOR_X86
    return (philox_words)VECTOR_X86(mul_epu32)((vi64)words, factor + (vi64){0});
#elif defined(VECTOR_NEON)
    return (philox_words)vmull_n_u32(vmovn_u64((uint64x2_t)words), factor);
#else
    return (words & UINT32_MAX) * factor;
#endif
}

/* Turns counters into random words. The key is the low half of `seed`, then the high half. */
CPU_INLINE philox_blocks philox(philox_blocks b, uint64_t seed)
{
    uint32_t low_key = (uint32_t)seed, high_key = (uint32_t)(seed >> 32);
#pragma GCC unroll 10
    for (int round = 0; round < 10; round++) {
        const philox_words first = philox_multiply(b.word[0], 0xd2511f53);
        const philox_words second = philox_multiply(b.word[2], 0xcd9e8d57);
        b = (philox_blocks){{(second >> 32) ^ (b.word[1] ^ low_key), second,
                             (first >> 32) ^ (b.word[3] ^ high_key), first}};
        low_key += 0x9e3779b9;
        high_key += 0xbb67ae85;
    }
    return b;
}

#endif
