/* Transposes a square of 32-bit words that is held in registers. */
#ifndef CPU_TRANSPOSE_H
#define CPU_TRANSPOSE_H

#include "shuffle.h"

/* One half of the words, or of the pairs of words, of each 16 bytes of a and b, in turns. */
CPU_INLINE vi32 zip_in_pieces(bool wide, vi32 a, vi32 b, int half)
{
    const vi32 place = vi32_iota() % 4, piece = vi32_iota() - place;
    const vi32 from_b = (wide ? place / 2 : place % 2) * (int32_t)VF32_LANES;
    return pick_words(a, b, from_b + piece + 2 * half + (wide ? place % 2 : place / 2));
}

/* The even or the odd 16-byte pieces of a and b, laid end to end. */
CPU_INLINE vi32 every_other_piece(vi32 a, vi32 b, int odd)
{
#if VECTOR_BYTES == 64
    return (vi32)(odd ? _mm512_shuffle_i32x4((vi64)a, (vi64)b, 0xdd)
                      : _mm512_shuffle_i32x4((vi64)a, (vi64)b, 0x88));
#else
    return pick_words(a, b, vi32_iota() / 4 * 8 + 4 * odd + vi32_iota() % 4);
#endif
}

CPU_INLINE void transpose_words(vi32 rows[VF32_LANES])
{
#pragma GCC unroll 4
    for (vi32 *four = rows; four < rows + VF32_LANES; four += 4) {
        const vi32 low[2] = {zip_in_pieces(false, four[0], four[1], 0),
                             zip_in_pieces(false, four[2], four[3], 0)};
        const vi32 high[2] = {zip_in_pieces(false, four[0], four[1], 1),
                              zip_in_pieces(false, four[2], four[3], 1)};
        four[0] = zip_in_pieces(true, low[0], low[1], 0);
        four[1] = zip_in_pieces(true, low[0], low[1], 1);
        four[2] = zip_in_pieces(true, high[0], high[1], 0);
        four[3] = zip_in_pieces(true, high[0], high[1], 1);
    }
#pragma GCC unroll 2
    for (int apart = 4; apart < VF32_LANES; apart *= 2) {
#pragma GCC unroll 8
        for (int pair = 0; pair < VF32_LANES / 2; pair++) {
            const int64_t i = (pair + (pair & -apart)) % VF32_LANES, j = (i + apart) % VF32_LANES;
            const vi32 a = rows[i], b = rows[j];
            rows[i] = every_other_piece(a, b, 0);
            rows[j] = every_other_piece(a, b, 1);
        }
    }
}

#endif
