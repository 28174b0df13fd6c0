/* The steps from a vector of scores to weights, in f32 or f64. */
#ifndef CPU_SCORES_H
#define CPU_SCORES_H

#include "attention.h"
#include "kernels/product/sums.h"
#include "kernels/simd/vector_math.h"

/* A bool mask also hides a score that is NaN or infinite. */
CPU_INLINE vf32 scores_masked(tn_dtype sum, const attention *job, vf32 scores, vf32 mask)
{
    if (job->mask->dtype == TN_BOOL) {
        return vf32_select(sums_equal(sum, mask, (vf32){0}), scores, mask);
    }
    return sums_add(sum, scores, mask);
}

/* What to subtract from scores whose largest is `most`: 0 while all are hidden. */
CPU_INLINE vf32 scores_shift(tn_dtype sum, vf32 most)
{
    return vf32_select(sums_equal(sum, most, sums_splat(sum, -INFINITY)), (vf32){0}, most);
}

CPU_INLINE vf32 scores_weights(tn_dtype sum, vf32 scores, vf32 shift)
{
    if (sum == TN_F32) {
        return vf32_exp_negative(scores - shift);
    }
    vf64 weights = (vf64)scores - (vf64)shift;
    for (int i = 0; i < VF64_LANES; i++) {
        weights[i] = exp(weights[i]);
    }
    return (vf32)weights;
}

/* Weighted values over their total weight; zeros for a query that saw no key. */
CPU_INLINE vf32 scores_average(tn_dtype sum, vf32 values, vf32 total)
{
    return vf32_select(sums_equal(sum, total, (vf32){0}), (vf32){0}, sums_div(sum, values, total));
}

CPU_INLINE void vectors_scale(tn_dtype sum, char *vectors, int64_t bytes, vf32 factor)
{
    for (char *at = vectors; at < vectors + bytes; at += VECTOR_BYTES) {
        vf32_store((float *)at, sums_mul(sum, sums_load(sum, at), factor));
    }
}

#endif
