/* The scales and the offsets of every scheme, as f32. */
#include "kernels/simd/bytes.h"
#include "kernels/simd/half.h"
#include "quantized.h"

_Static_assert(SCALES_SPILL >= VF32_LANES && SCALES_SPILL >= TN_NESTED_GROUP / 16,
               "whole vectors and whole records are written");

/* The first `count` scales as they are stored, which is from 0 to a vector's. */
CPU_INLINE vf32 load_stored(tn_dtype dtype, const uint8_t *from, int64_t count)
{
    if (dtype == TN_F32) {
        return (vf32)vu8_load_first(from, 4 * count);
    }
    if (dtype == TN_F16) {
        const vu8_half halves = vu8_half_load_first(from, 2 * count);
        return vf32_load_f16((const uint16_t *)&halves);
    }
    /* Code 0 is a subnormal f32 and code 255 is NaN; both have the top bit of the fraction. */
    const vu32 codes = vu32_load_first_bytes(from, count);
    return (vf32)(codes << 23 | ((vu32)(((codes + 1) & 255) < 2) & 1 << 22));
}

CPU_INLINE void widen_vector(tn_dtype dtype, float *scales, float *offsets, const uint8_t *from,
                             int64_t at, int64_t count, float unit)
{
    const int64_t size = cpu_dtype_size(dtype);
    if (dtype == TN_F8E8M0 || !offsets) {
        const vf32 stored = load_stored(dtype, from + at * size, count);
        vf32_store(scales + at, dtype == TN_F8E8M0 ? stored * unit : stored);
        return;
    }
    const int64_t in_first = cpu_min(2 * count, VF32_LANES);
    const vi32 a = (vi32)load_stored(dtype, from + 2 * at * size, in_first);
    const vi32 b =
        (vi32)load_stored(dtype, from + (2 * at + in_first) * size, 2 * count - in_first);
    vf32_store(scales + at, (vf32)even_lanes(false, a, b));
    vf32_store(offsets + at, (vf32)odd_words(a, b));
}

CPU_INLINE void widen_run_of(tn_dtype dtype, float *scales, float *offsets, const uint8_t *from,
                             int64_t count, float unit)
{
    int64_t at = 0;
    for (; at + VF32_LANES <= count; at += VF32_LANES) {
        widen_vector(dtype, scales, offsets, from, at, VF32_LANES, unit);
    }
    if (at < count) {
        widen_vector(dtype, scales, offsets, from, at, count - at, unit);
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

/* `count` of a record's `blocks`, from number `first` on. */
CPU_INLINE void widen_record(int64_t blocks, float *scales, float *offsets, const uint8_t *record,
                             int64_t first, int64_t count)
{
    float steps[2];
    memcpy(steps, record, sizeof steps);
    for (int64_t i = 0; i < count; i += VF32_LANES) {
        const uint8_t *factors = record + 8 + first + i;
        const vi32 scale = (vi32)(vu32_load_first_bytes(factors, count - i) << 24) >> 24;
        const vi32 offset = (vi32)(vu32_load_first_bytes(factors + blocks, count - i) << 24) >> 24;
        vf32_store(scales + i, __builtin_convertvector(scale, vf32) * steps[0]);
        vf32_store(offsets + i, __builtin_convertvector(offset, vf32) * steps[1]);
    }
}

CPU_INLINE void widen_records(int64_t blocks, float *scales, float *offsets, const quantized *q,
                              row_span span)
{
    const int64_t record_bytes = 8 + 2 * blocks, skipped = span.first % blocks;
    const int64_t head = skipped ? cpu_min(blocks - skipped, span.count) : 0,
                  stride = q->row_scales;
    const uint8_t *row = (const uint8_t *)q->scales + span.row * stride;
    for (; span.rows > 0; span.rows--, row += stride, scales += span.count, offsets += span.count) {
        const uint8_t *record = row + span.first / blocks * record_bytes;
        if (head) {
            widen_record(blocks, scales, offsets, record, skipped, head);
            record += record_bytes;
        }
        for (int64_t done = head; done < span.count; done += blocks, record += record_bytes) {
            widen_record(blocks, scales + done, offsets + done, record, 0, blocks);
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
