#include "kernels/cast/convert.h"
#include "quantized.h"

/* Elements that are decoded at a time, and that make one task. */
#define CHUNK ((int64_t)512)
#define SEGMENT ((int64_t)8192)

/* Gives each of `count` values, which fill whole bytes, a byte of its own, with q4's sign. */
static void unpack_codes(uint8_t *restrict codes, const uint8_t *restrict bytes, tn_scheme scheme,
                         int64_t count)
{
    const uint8_t sign = scheme == TN_SCHEME_Q4 ? 8 : 0;
    for (int64_t i = 0; scheme_bits(scheme) == 4 && i < count / 2; i++) {
        codes[2 * i] = (uint8_t)(((bytes[i] & 15) ^ sign) - sign);
        codes[2 * i + 1] = (uint8_t)((bytes[i] >> 4 ^ sign) - sign);
    }
    for (int64_t i = 0; scheme_bits(scheme) == 6 && i < count / 4; i++, bytes += 3) {
        const uint32_t four = bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16;
        const uint32_t pairs = (four & 0xfff) | (four & 0xfff000) << 4;
        const uint32_t spread = (pairs & 0x3f003f) | (pairs & 0xfc00fc0) << 2;
        memcpy(codes + 4 * i, &spread, sizeof spread);
    }
}

static void read_chunk(float *to, const quantized *q, int64_t row, int64_t first, int64_t count)
{
    const int64_t bits = scheme_bits(q->scheme), group = bits == 6 ? 4 : 8 / bits;
    const int64_t skipped = first & (group - 1);
    const uint8_t *codes = q->bytes + row * q->row_bytes + (first - skipped) * bits / 8;
    uint8_t unpacked[CHUNK + 8];
    if (bits < 8) {
        unpack_codes(unpacked, codes, q->scheme, (skipped + count + group - 1) & -group);
        codes = unpacked + skipped;
    }
    cpu_to_f32(to, codes, scheme_code_dtype(q->scheme), 1, count);
    for (int64_t block = first / q->block, done = 0; done < count; block++) {
        const int64_t end = cpu_min(count, (block + 1) * q->block - first);
        const float scale = scale_at(q->scheme, q->scales, row * q->row_scales + block);
        for (; done < end; done++) {
            to[done] *= scale;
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
    const quantized q = quantized_of(call, call->inputs);
    const int64_t length = out->dims[1];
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
     .function = dequantize},
};
CPU_KERNEL_GROUP(dequantize, kernels)
