/* The scales and the offsets of every scheme, as f32. */
#include "kernels/simd/bytes.h"
#include "kernels/simd/half.h"
#include "quantized.h"

_Static_assert(SCALES_SPILL >= VF32_LANES && SCALES_SPILL >= TN_NESTED_GROUP / 16,
               "whole vectors and whole records are written");

/* `count` scales as they are stored, which may be more or fewer than a vector's. */
CPU_INLINE vf32 load_stored(tn_dtype dtype, const uint8_t *from, int64_t count)
{
    count = cpu_max(0, cpu_min(count, VF32_LANES));
    if (dtype == TN_F32) {
        return (vf32)vu8_load_first(from, 4 * count);
    }
    if (dtype == TN_F16) {
        if (count == VF32_LANES) {
            return vf32_load_f16((const uint16_t *)from);
        }
        const vu8 some = vu8_load_first(from, 2 * count);
        return vf32_load_f16((const uint16_t *)&some);
    }
    /* Code 0 is a subnormal f32 and code 255 is NaN; both have the top bit of the fraction. */
    const vu32 codes = vu32_load_first_bytes(from, count);
    return (vf32)(codes << 23 | ((vu32)(((codes + 1) & 255) < 2) & 1 << 22));
}

CPU_INLINE void widen_run_of(tn_dtype dtype, float *scales, float *offsets, const uint8_t *from,
                             int64_t count, float unit)
{
    const int64_t size = cpu_dtype_size(dtype);
    for (int64_t i = 0; i < count && !offsets; i += VF32_LANES) {
        const vf32 stored = load_stored(dtype, from + i * size, count - i);
        vf32_store(scales + i, dtype == TN_F8E8M0 ? stored * unit : stored);
    }
    for (int64_t i = 0; i < count && offsets && dtype != TN_F8E8M0; i += VF32_LANES) {
        const int64_t left = 2 * (count - i);
        const vi32 a = (vi32)load_stored(dtype, from + 2 * i * size, left);
        const vi32 b =
            (vi32)load_stored(dtype, from + (2 * i + VF32_LANES) * size, left - VF32_LANES);
        vf32_store(scales + i, (vf32)even_lanes(false, a, b));
        vf32_store(offsets + i, (vf32)odd_words(a, b));
    }
}

/* `count` blocks of a row, and on through the rows after it. Not for nested. */
static void widen_run(float *scales, float *offsets, const quantized *q, int64_t row, int64_t first,
                      int64_t count, float unit)
{
    const bool in_pairs = q->scheme == TN_SCHEME_AFFINE;
    const int64_t index = row * q->row_scales + (in_pairs ? 2 * first : first);
    const uint8_t *from = (const uint8_t *)q->scales + index * cpu_dtype_size(q->scale_dtype);
    offsets = in_pairs ? offsets : NULL;
    if (q->scale_dtype == TN_F16) {
        widen_run_of(TN_F16, scales, offsets, from, count, unit);
    } else if (q->scale_dtype == TN_F32) {
        widen_run_of(TN_F32, scales, offsets, from, count, unit);
    } else {
        widen_run_of(TN_F8E8M0, scales, offsets, from, count, unit);
    }
}

/* A record has `blocks` of each. */
CPU_INLINE void widen_records(int64_t blocks, float *scales, float *offsets, const quantized *q,
                              row_span span)
{
    const int64_t record_bytes = 8 + 2 * blocks, end = span.first + span.count;
    for (int64_t row = span.row; row < span.row + span.rows; row++) {
        const int8_t *records = (const int8_t *)q->scales + row * q->row_scales;
        for (int64_t block = span.first, some; block < end; block += some) {
            const int8_t *record = records + block / blocks * record_bytes;
            const int64_t skipped = block % blocks;
            float steps[2];
            memcpy(steps, record, sizeof steps);
            some = cpu_min(blocks - skipped, end - block);
            for (int64_t i = 0; i < some; i += VF32_LANES) {
                const uint8_t *factors = (const uint8_t *)record + 8 + skipped + i;
                const vi32 scale = (vi32)(vu32_load_first_bytes(factors, some - i) << 24) >> 24;
                const vi32 offset =
                    (vi32)(vu32_load_first_bytes(factors + blocks, some - i) << 24) >> 24;
                vf32_store(scales + i, __builtin_convertvector(scale, vf32) * steps[0]);
                vf32_store(offsets + i, __builtin_convertvector(offset, vf32) * steps[1]);
            }
            scales += some;
            offsets += some;
        }
    }
}

static void widen_blocks(float *scales, float *offsets, const quantized *q, row_span span,
                         float unit)
{
    if (q->scheme == TN_SCHEME_NESTED && q->block == 16) {
        widen_records(TN_NESTED_GROUP / 16, scales, offsets, q, span);
    } else if (q->scheme == TN_SCHEME_NESTED) {
        widen_records(TN_NESTED_GROUP / 32, scales, offsets, q, span);
    } else if (span.count << (q->scheme == TN_SCHEME_AFFINE) == q->row_scales) {
        widen_run(scales, offsets, q, span.row, 0, span.rows * span.count, unit);
    } else {
        for (int64_t i = 0; i < span.rows; i++) {
            widen_run(scales + i * span.count, offsets + i * span.count, q, span.row + i,
                      span.first, span.count, unit);
        }
    }
}

/* Each of the first values of a row is for a block, and goes to all of that block's granules. */
static void repeat_for_granules(float *row, row_span span, int64_t per_block)
{
    int64_t block = (span.first + span.count - 1) / per_block - span.first / per_block;
    int64_t start = (span.first / per_block + block) * per_block - span.first;
    for (int64_t end = span.count; end > 0; end = start, start -= per_block, block--) {
        const float value = row[block];
        for (int64_t i = cpu_max(start, 0); i < end; i++) {
            row[i] = value;
        }
    }
}

void scales_widen(float *scales, float *offsets, const quantized *q, row_span span, int64_t granule,
                  float unit)
{
    if (q->block <= granule) {
        widen_blocks(scales, offsets, q, span, unit);
        return;
    }
    const int64_t per_block = cpu_ceil_div(q->block, granule), first = span.first / per_block;
    const int64_t blocks = (span.first + span.count - 1) / per_block + 1 - first;
    for (int64_t i = 0; i < span.rows; i++, scales += span.count, offsets += span.count) {
        widen_blocks(scales, offsets, q, (row_span){span.row + i, 1, first, blocks}, unit);
        repeat_for_granules(scales, span, per_block);
        if (scheme_has_offsets(q->scheme)) {
            repeat_for_granules(offsets, span, per_block);
        }
    }
}
