#include "kernels/cast/convert.h"
#include "kernels/simd/vector.h"
#include "quantized.h"

/* Elements that are decoded at a time, and that make one task. */
#define CHUNK ((int64_t)2048)
#define SEGMENT ((int64_t)8192)

/* Gives each of `count` floats of 4 or 6 bits, which fill whole bytes, a byte of its own. */
static void unpack_floats(uint8_t *restrict codes, const uint8_t *restrict bytes, int64_t bits,
                          int64_t count)
{
    for (int64_t i = 0; bits == 4 && i < count / 2; i++) {
        codes[2 * i] = bytes[i] & 15;
        codes[2 * i + 1] = bytes[i] >> 4;
    }
    for (int64_t i = 0; bits == 6 && i < count / 4; i++, bytes += 3) {
        const uint32_t four = bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16;
        const uint32_t pairs = (four & 0xfff) | (four & 0xfff000) << 4;
        const uint32_t spread = (pairs & 0x3f003f) | (pairs & 0xfc00fc0) << 2;
        memcpy(codes + 4 * i, &spread, sizeof spread);
    }
}

/* What the scales multiply. A level has no negative zero, so the mx schemes are cast. */
static void read_values(float *to, const quantized *q, row_span span)
{
    const int64_t skipped = span.first % 8,
                  stride = cpu_round_up(skipped + span.count, LEVELS_STEP);
    const bool has_offsets = scheme_has_offsets(q->scheme);
    const bool is_plain = q->bits == 8 && !tn_scheme_has_codes(q->scheme);
    uint8_t unpacked[CHUNK + LEVELS_STEP];
    if (!is_plain && !scheme_is_mx(q->scheme)) {
        levels_unpack((int8_t *)unpacked, stride, q,
                      (row_span){span.row, span.rows, span.first - skipped, skipped + span.count},
                      has_offsets ? level_centre(q) : 0);
    }
    for (int64_t i = 0; i < span.rows; i++, to += span.count) {
        const uint8_t *row = q->bytes + (span.row + i) * q->row_bytes;
        if (!is_plain && scheme_is_mx(q->scheme)) {
            unpack_floats(unpacked + i * stride, row + (span.first - skipped) * q->bits / 8,
                          q->bits, cpu_round_up(skipped + span.count, q->bits == 6 ? 4 : 2));
        }
        cpu_to_f32(to, is_plain ? row + span.first : unpacked + i * stride + skipped,
                   has_offsets ? TN_U8 : scheme_value_dtype(q->scheme), 1, span.count);
    }
}

static void scale_block(float *values, int64_t count, float scale, float offset)
{
    int64_t done = 0;
    for (; done + VF32_LANES <= count; done += VF32_LANES) {
        vf32_store(values + done, vf32_load(values + done) * scale + offset);
    }
    if (done < count) {
        vf32_store_first(values + done, count - done,
                         vf32_load_first(values + done, count - done, 0) * scale + offset);
    }
}

static void read_chunk(float *to, const quantized *q, row_span span)
{
    float scales[CHUNK + SCALES_SPILL], offsets[CHUNK + SCALES_SPILL];
    const int64_t block = q->block, first_block = span.first / block;
    const int64_t blocks = (span.first + span.count - 1) / block + 1 - first_block;
    const bool has_offsets = scheme_has_offsets(q->scheme);
    read_values(to, q, span);
    scales_widen(scales, offsets, q, (row_span){span.row, span.rows, first_block, blocks}, block,
                 1);
    for (int64_t row = 0, index = 0; row < span.rows; row++, to += span.count) {
        for (int64_t i = 0, done = 0; i < blocks; i++, index++) {
            const int64_t end = cpu_min(span.count, (first_block + i + 1) * block - span.first);
            scale_block(to + done, end - done, scales[index], has_offsets ? offsets[index] : -0.0F);
            done = end;
        }
    }
}

/* A chunk is several short rows, or a part of a long one. */
void quantized_read(void *to, tn_dtype dtype, const quantized *q, row_span span)
{
    float elements[CHUNK];
    const int64_t most_rows =
        cpu_max(1, CHUNK / cpu_round_up(span.first % 8 + span.count, LEVELS_STEP));
    for (int64_t row = 0; row < span.rows; row += most_rows) {
        for (int64_t done = 0; done < span.count; done += CHUNK) {
            const row_span part = {span.row + row, cpu_min(most_rows, span.rows - row),
                                   span.first + done, cpu_min(CHUNK, span.count - done)};
            char *place = (char *)to + (row * span.count + done) * cpu_dtype_size(dtype);
            read_chunk(dtype == TN_F32 ? (float *)place : elements, q, part);
            if (dtype != TN_F32) {
                cpu_from_f32(place, dtype, elements, part.rows * part.count);
            }
        }
    }
}

/* [begin, end) counts the result's elements. */
static void dequantize_range(void *context, int64_t begin, int64_t end, int32_t worker CPU_UNUSED)
{
    const tn_call *call = context;
    const tn_operand *out = call->outputs[0];
    const int64_t length = out->dims[1];
    const quantized q = quantized_of(call, call->inputs, length);
    while (begin < end) {
        const int64_t first = begin % length, count = cpu_min(length - first, end - begin);
        const int64_t rows = count == length ? (end - begin) / length : 1;
        quantized_read((char *)tn_operand_data(out) + begin * cpu_dtype_size(out->dtype),
                       out->dtype, &q, (row_span){begin / length, rows, first, count});
        begin += rows * count;
    }
}

static tn_status dequantize(const tn_call *call)
{
    cpu_parallel_for(cpu_pool_of(call), call->outputs[0]->count, SEGMENT, dequantize_range,
                     (void *)call);
    return TN_OK;
}

static const cpu_kernel kernels[] = {
    {.op = TN_OP_DEQUANTIZE,
     .dtypes = TN_DTYPES_QUANTIZED,
     .to_dtypes = TN_DTYPES_FLOAT,
     .function = dequantize,
     .abi_minor = 1},
};
CPU_KERNEL_GROUP(dequantize, kernels)
