/* Sums the lanes of several vectors at once, which takes fewer steps than one by one. */
#ifndef CPU_TOTALS_H
#define CPU_TOTALS_H

#include "shuffle.h"

/* The sums of lanes that are `apart`, a power of two: a's in the lanes whose number lacks that bit,
 * and b's in the others. */
CPU_INLINE vf32 vf32_merge_sums(vf32 a, vf32 b, int apart)
{
    const vi32 own = blend_lanes(false, (vi32)a, (vi32)b, apart);
    const vi32 from_b = ((vi32_iota() & apart) != 0) & (int32_t)VF32_LANES;
    return (vf32)own + (vf32)pick_words((vi32)a, (vi32)b, (vi32_iota() ^ apart) + from_b);
}

/* Lane i is the sum of the lanes of vector i % 4. */
CPU_INLINE vf32 vf32_sum_four(const vf32 four[4])
{
    const vf32 merged = vf32_merge_sums(vf32_merge_sums(four[0], four[1], 1),
                                        vf32_merge_sums(four[2], four[3], 1), 2);
    return vf32_fold(merged, 4, add_as_f32);
}

#endif
