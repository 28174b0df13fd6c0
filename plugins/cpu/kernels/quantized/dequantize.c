#include "kernels/cast/convert.h"
#include "kernels/simd/vector.h"
#include "quantized.h"

/* Elements that are decoded at a time, and that make one task. */
#define CHUNK ((int64_t)512)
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
static void read_values(float *to, const quantized *q, int64_t row, int64_t first, int64_t count)
{
    const int64_t skipped = first % 8;
    const uint8_t *values = q->bytes + row * q->row_bytes + first;
    uint8_t unpacked[CHUNK + LEVELS_STEP];
    if (scheme_is_mx(q->scheme) && q->bits < 8) {
        unpack_floats(unpacked, q->bytes + row * q->row_bytes + (first - skipped) * q->bits / 8,
                      q->bits, cpu_round_up(skipped + count, q->bits == 6 ? 4 : 2));
        values = unpacked + skipped;
    } else if (q->bits < 8 || scheme_has_codes(q->scheme)) {
        levels_unpack((int8_t *)unpacked, 0, q,
                      (row_span){row, 1, first - skipped, skipped + count},
                      scheme_has_offsets(q->scheme) ? level_centre(q) : 0);
        values = unpacked + skipped;
    }
    cpu_to_f32(to, values, scheme_has_offsets(q->scheme) ? TN_U8 : scheme_value_dtype(q->scheme), 1,
               count);
}

static void read_chunk(float *to, const quantized *q, int64_t row, int64_t first, int64_t count)
{
    float scales[CHUNK + SCALES_SPILL], offsets[CHUNK + SCALES_SPILL];
    const int64_t first_block = first / q->block, block = q->block;
    const int64_t blocks = (first + count - 1) / block + 1 - first_block;
    const bool has_offsets = scheme_has_offsets(q->scheme);
    read_values(to, q, row, first, count);
    scales_widen(scales, offsets, q, (row_span){row, 1, first_block, blocks}, block, 1);
    for (int64_t i = 0, done = 0; i < blocks; i++) {
        const int64_t end = cpu_min(count, (first_block + i + 1) * block - first);
        const float scale = scales[i], offset = has_offsets ? offsets[i] : -0.0F;
        for (; done + VF32_LANES <= end; done += VF32_LANES) {
            vf32_store(to + done, vf32_load(to + done) * scale + offset);
        }
#pragma GCC unroll 1
        for (; done < end; done++) {
            to[done] = to[done] * scale + offset;
        }
    }
}

void quantized_read(void *to, tn_dtype dtype, const quantized *q, int64_t row, int64_t first,
                    int64_t count)
{
    float elements[CHUNK];
    for (int64_t done = 0; done < count; done += CHUNK) {
        const int64_t some = cpu_min(CHUNK, count - done);
        read_chunk(dtype == TN_F32 ? (float *)to + done : elements, q, row, first + done, some);
        if (dtype != TN_F32) {
            cpu_from_f32((char *)to + done * cpu_dtype_size(dtype), dtype, elements, some);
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
    for (int64_t row = begin / length, first = begin % length; begin < end; row++, first = 0) {
        const int64_t count = cpu_min(length - first, end - begin);
        quantized_read((char *)tn_operand_data(out) + begin * cpu_dtype_size(out->dtype),
                       out->dtype, &q, row, first, count);
        begin += count;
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
