/* The floating type that real_*.h are written for: real_f32.c and real_f64.c each set REAL_BITS and
 * include them. The f32 instance also serves f16 and bf16. */
#ifndef CPU_REAL_H
#define CPU_REAL_H

#include "kernels/copy/copy.h"
#include "kernels/normalize/lines.h"
#include "kernels/simd/libm.h"
#include "kernels/simd/vector_math.h"

#if REAL_BITS == 32
typedef float real;
typedef vf32 vreal;
#define REAL_DTYPE TN_F32
#define REAL_DTYPES (TN_DTYPE_BIT(TN_F32) | TN_DTYPES_HALF)
#define VREAL(function) vf32_##function
#define vreal_exp_negative vf32_exp_negative
#else
typedef double real;
typedef vf64 vreal;
#define REAL_DTYPE TN_F64
#define REAL_DTYPES TN_DTYPE_BIT(TN_F64)
#define VREAL(function) vf64_##function
#define vreal_exp_negative libm_exp_f64
#endif

#define vreal_load VREAL(load)
#define vreal_store VREAL(store)
#define vreal_splat VREAL(splat)
#define vreal_fma VREAL(fma)
#define vreal_max VREAL(max)
#define vreal_max_lanes VREAL(max_lanes)
#define vreal_sum_lanes VREAL(sum_lanes)

#define REAL_LANES ((int64_t)(VECTOR_BYTES / sizeof(real)))
#define REAL_WORDS (REAL_BITS / 32)

/* How many values are summed in `real` before the total moves to an f64. With four vectors of
 * running sums, none takes more terms in a row than pairwise summation's leaves do. */
#define REAL_RUN (128 * REAL_LANES)

/* `count` values, at most a vector of them, and `fill` in the other lanes. */
CPU_INLINE vreal vreal_load_some(const real *from, int64_t count, real fill)
{
    if (count == REAL_LANES) {
        return vreal_load(from);
    }
    const int32_t words = (int32_t)count * REAL_WORDS;
    return (vreal)vf32_select(vi32_iota() < words, vf32_load_first((const float *)from, words, 0),
                              (vf32)vreal_splat(fill));
}

CPU_INLINE void vreal_store_some(real *to, int64_t count, vreal value)
{
    if (count == REAL_LANES) {
        vreal_store(to, value);
    } else {
        vf32_store_first((float *)to, count * REAL_WORDS, (vf32)value);
    }
}

/* Gives elements [i, i + count) of a line. */
typedef vreal (*vreal_source)(const void *context, int64_t i, int64_t count);

CPU_INLINE void real_write_end(real *to, int64_t count, bool stream, vreal value)
{
    if (stream) {
        cpu_stream(to, &value, count * (int64_t)sizeof(real));
    } else {
        vreal_store_some(to, count, value);
    }
}

/* Writes `line->out`. If that is streamed, the line at `prefetch` is fetched meanwhile. */
CPU_INLINE void real_write_line(const cpu_line *line, const real *prefetch, vreal_source source,
                                const void *context)
{
    real *out = line->out;
    const int64_t length = line->length;
    const bool stream = line->stream;
    int64_t i = 0;
    if (stream) {
        i = (int64_t)(-(uintptr_t)out % VECTOR_BYTES / sizeof(real));
        real_write_end(out, i, true, source(context, 0, REAL_LANES));
        for (; i + REAL_LANES <= length; i += REAL_LANES) {
            if (prefetch) {
                __builtin_prefetch(prefetch + i, 0, 2);
            }
            vf32_stream((float *)(out + i), (vf32)source(context, i, REAL_LANES));
        }
    }
    for (; i + 4 * REAL_LANES <= length; i += 4 * REAL_LANES) {
        for (int64_t k = 0; k < 4 * REAL_LANES; k += REAL_LANES) {
            vreal_store(out + i + k, source(context, i + k, REAL_LANES));
        }
    }
    for (; i + REAL_LANES <= length; i += REAL_LANES) {
        vreal_store(out + i, source(context, i, REAL_LANES));
    }
    if (i < length) {
        real_write_end(out + i, length - i, stream, source(context, i, length - i));
    }
}

#endif
