#include "encode.h"

#include <math.h>

#include "kernels/cast/convert.h"

#define INFINITY_BITS 0x7f800000

typedef union word {
    int32_t bits;
    float value;
} word;

/* An element is near code * scale + offset. */
typedef struct line {
    float scale, offset;
} line;

/* A block, and where its scales go. */
typedef struct block {
    float *x;
    int64_t count;
    key_range range;
    int64_t index; /* among the scales; negative if they are not to be written */
} block;

/* Either zero gives +0. */
static float key_value(int32_t key)
{
    return (word){.bits = key ^ (key >> 31 & INT32_MAX)}.value + 0.0F;
}

/* The bits of the largest magnitude. A NaN's are above infinity's. */
static int32_t largest_of(key_range range)
{
    return range.high > ~range.low ? range.high : ~range.low;
}

static float round_within(float value, float least, float most)
{
    const float rounder = 0x1.8p23F; /* has no bits below 1 */
    return (value > most ? most : value < least ? least : value) + rounder - rounder;
}

static void encode_mx(const quantized *q, block b)
{
    const int32_t largest = largest_of(b.range);
    const bool finite = largest < INFINITY_BITS;
    const int32_t code =
        (int32_t)cpu_max(0, (largest >> 23) - (q->scheme == TN_SCHEME_MXFP8 ? 8 : 2));
    const float inverse = (word){.bits = (254 - code) << 23}.value;
    for (int64_t i = 0; i < b.count; i++) {
        b.x[i] = finite ? b.x[i] * inverse : 0;
    }
    if (b.index >= 0) {
        ((uint8_t *)q->scales)[b.index] = finite ? (uint8_t)code : 255;
    }
}

static void encode_symmetric(const quantized *q, block b)
{
    const int32_t largest = largest_of(b.range);
    const float limit = q->scheme == TN_SCHEME_Q8 ? 127 : 7;
    const float scale = largest < INFINITY_BITS ? (word){.bits = largest}.value / limit : NAN;
    for (int64_t i = 0; i < b.count; i++) {
        b.x[i] = round_within(scale > 0 ? b.x[i] / scale : 0, -limit, limit);
    }
    if (b.index >= 0) {
        ((float *)q->scales)[b.index] = scale;
    }
}

/* Before it is rounded to what can be stored. */
static line best_line(const quantized *q, key_range range)
{
    const float low = key_value(range.low), high = key_value(range.high);
    if (largest_of(range) >= INFINITY_BITS) {
        return (line){NAN, NAN};
    }
    if (scheme_has_offsets(q->scheme)) {
        return (line){(high - low) / (float)((1 << q->bits) - 1), low};
    }
    const float far = high > -low ? high : low;
    return (line){far / (q->scheme == TN_SCHEME_NL4 ? -127.0F : (float)-level_centre(q)) + 0.0F, 0};
}

static void round_to_nl4(float *x, int64_t count)
{
    static const float levels[] = {TN_NL4_LEVELS};
    for (int64_t i = 0; i < count; i++) {
        int32_t code = 0;
#pragma GCC unroll 15
        for (size_t next = 1; next < CPU_COUNT_OF(levels); next++) {
            code += x[i] > (levels[next - 1] + levels[next]) / 2;
        }
        x[i] = (float)code;
    }
}

static void round_to_codes(const quantized *q, float *x, int64_t count, line by)
{
    if (isnan(by.scale)) {
        memset(x, 0, (size_t)count * sizeof *x);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        x[i] = by.scale != 0 ? (x[i] - by.offset) / by.scale : 0;
    }
    if (q->scheme == TN_SCHEME_NL4) {
        round_to_nl4(x, count);
        return;
    }
    const float zero = q->scheme == TN_SCHEME_CENTERED ? (float)level_centre(q) : 0;
    const float most = (float)((1 << q->bits) - 1) - zero;
    for (int64_t i = 0; i < count; i++) {
        x[i] = round_within(x[i], -zero, most) + zero;
    }
}

static void encode_line(const quantized *q, block b)
{
    const line best = best_line(q, b.range);
    const int64_t size = cpu_dtype_size(q->scale_dtype), count = 1 + scheme_has_offsets(q->scheme);
    float pair[2] = {best.scale, best.offset}, stored[2];
    cpu_cast(stored, q->scale_dtype, pair, TN_F32, 2, false);
    cpu_to_f32(pair, stored, q->scale_dtype, 1, 2);
    if (!isfinite(pair[0]) || !isfinite(pair[1])) {
        pair[0] = pair[1] = NAN;
        cpu_from_f32(stored, q->scale_dtype, pair, 2);
    }
    if (b.index >= 0) {
        memcpy((char *)q->scales + b.index * size, stored, (size_t)(count * size));
    }
    round_to_codes(q, b.x, b.count, (line){pair[0], pair[1]});
}

static float factor_of(float value, float step)
{
    return step > 0 ? round_within(value / step, -127, 127) : 0;
}

static void encode_record(const quantized *q, float *x, int64_t count, int8_t *record)
{
    const int64_t blocks = cpu_ceil_div(count, q->block), room = TN_NESTED_GROUP / q->block;
    line best[TN_NESTED_GROUP / 16], steps = {0, 0};
    bool finite = true;
    for (int64_t i = 0; i < blocks; i++) {
        best[i] = best_line(q, range_of(x + i * q->block, cpu_min(q->block, count - i * q->block)));
        finite &= isfinite(best[i].scale) != 0;
        steps =
            (line){fmaxf(steps.scale, best[i].scale), fmaxf(steps.offset, fabsf(best[i].offset))};
    }
    steps = finite ? (line){steps.scale / 127, steps.offset / 127} : (line){NAN, NAN};
    memset(record, 0, (size_t)TN_NESTED_RECORD_BYTES(q->block));
    memcpy(record, &steps, sizeof steps);
    for (int64_t i = 0; i < blocks; i++) {
        const float scale = factor_of(best[i].scale, steps.scale);
        const float offset = factor_of(best[i].offset, steps.offset);
        record[8 + i] = (int8_t)scale;
        record[8 + room + i] = (int8_t)offset;
        round_to_codes(q, x + i * q->block, cpu_min(q->block, count - i * q->block),
                       (line){scale * steps.scale, offset * steps.offset});
    }
}

static void encode_blocks(float *x, const quantized *q, int64_t row, int64_t first, int64_t count,
                          key_range whole)
{
    void (*encode)(const quantized *, block) = tn_scheme_has_codes(q->scheme) ? encode_line
                                               : scheme_is_mx(q->scheme)      ? encode_mx
                                                                              : encode_symmetric;
    if (q->block == 0) {
        encode(q, (block){x, count, whole, row == 0 && first == 0 ? 0 : -1});
        return;
    }
    const int64_t apart = 1 + scheme_has_offsets(q->scheme);
    int64_t index = row * q->row_scales + first / q->block * apart;
    for (int64_t at = 0; at < count; at += q->block, index += apart) {
        const int64_t some = cpu_min(q->block, count - at);
        encode(q, (block){x + at, some, range_of(x + at, some), index});
    }
}

/* The encoders leave in x what a saturating cast makes the values of. */
void encode_segment(uint8_t *codes, float *x, const quantized *q, int64_t row, int64_t first,
                    int64_t count, key_range whole)
{
    if (q->scheme != TN_SCHEME_NESTED) {
        encode_blocks(x, q, row, first, count, whole);
    }
    for (int64_t at = 0; q->scheme == TN_SCHEME_NESTED && at < count; at += TN_NESTED_GROUP) {
        const int64_t before = (first + at) / TN_NESTED_GROUP * TN_NESTED_RECORD_BYTES(q->block);
        encode_record(q, x + at, cpu_min(TN_NESTED_GROUP, count - at),
                      (int8_t *)q->scales + row * q->row_scales + before);
    }
    cpu_from_f32(codes, tn_scheme_has_codes(q->scheme) ? TN_U8 : scheme_value_dtype(q->scheme), x,
                 count);
}
