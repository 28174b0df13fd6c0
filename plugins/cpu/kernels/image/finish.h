/* The last steps of a result: from registers or scratch, through the epilogue, to the output. */
#ifndef CPU_IMAGE_FINISH_H
#define CPU_IMAGE_FINISH_H

#include "kernels/simd/vector.h"
#include "window.h"

/* vf32_load_first and vf32_store_first are slow on some processors, even for a whole vector. */
CPU_INLINE vf32 load_words(const char *from, int64_t words)
{
    return words >= VF32_LANES ? vf32_load((const float *)from)
                               : vf32_load_first((const float *)from, words, 0);
}

CPU_INLINE void store_words(char *to, int64_t words, vf32 value)
{
    if (words >= VF32_LANES) {
        vf32_store((float *)to, value);
    } else {
        vf32_store_first((float *)to, words, value);
    }
}

/* What becomes of `words` results that are about to be stored at `to`. */
CPU_INLINE vf32 finished(const cpu_finish *finish, vf32 value, const char *to, int64_t words)
{
    if (finish->residual_distance) {
        value += load_words(to + finish->residual_distance, words);
    }
    value = vf32_min(vf32_splat(finish->high), vf32_max(vf32_splat(finish->low), value));
    return value + finish->zero;
}

CPU_INLINE float finished_one(const cpu_finish *finish, float value, const char *to)
{
    if (finish->residual_distance) {
        value += *(const float *)(to + finish->residual_distance);
    }
    value = finish->low > value ? finish->low : value;
    return (finish->high < value ? finish->high : value) + finish->zero;
}

/* Writes `count` sums to each of `planes` planes of the output, from element `offset` on, and sees
 * to their epilogue. They lie `pitch` elements apart in `from`, which may be read for a vector past
 * its end. */
#define deliver CPU_PER_ISA(deliver)
void deliver(const sliding *s, int64_t offset, const char *from, int64_t pitch, int64_t planes,
             int64_t count);

#endif
