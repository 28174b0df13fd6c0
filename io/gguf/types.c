/* Above each unpacker are the fields of its block, in order, with the bytes of each array. */
#include "types.h"

#include <string.h>

/* Several types lay a field of `width` bits out in runs: the bytes of a run hold the first `run`
 * fields in their lowest bits, the next `run` above those, and so on. This puts `count` such fields
 * into the codes, from bit `shift` on. Fields at bit 0 must come first, as they clear the rest. */
static inline void spread(const uint8_t *restrict from, int width, int run, int count, int shift,
                          uint8_t *restrict codes)
{
    for (const uint8_t *end = codes + count; codes < end; from += run) {
        for (int low = 0; low < 8; low += width, codes += run) {
            for (int i = 0; i < run; i++) {
                int field = from[i] >> low & ((1 << width) - 1);
                codes[i] = (uint8_t)(shift ? codes[i] | field << shift : field);
            }
        }
    }
}

/* Gives each of 32 codes its bit 4, from one bit of four bytes. */
static void add_fifth_bits(const uint8_t *restrict from, uint8_t *restrict codes)
{
    for (size_t i = 0; i < 4; i++) {
        /* Byte k keeps bit k of the field, and the sum carries that bit to the top of the byte. */
        uint64_t picked = (from[i] * 0x0101010101010101U) & 0x8040201008040201U;
        uint64_t eight = 0;
        memcpy(&eight, codes + 8 * i, sizeof eight);
        eight |= (picked + 0x7f7f7f7f7f7f7f7fU) >> 3 & 0x1010101010101010U;
        memcpy(codes + 8 * i, &eight, sizeof eight);
    }
}

/* No step has a subnormal f32, so the caller's floating-point modes do not matter. */
static float read_f16(const uint8_t *from)
{
    uint32_t exponent = from[1] >> 2 & 31;
    uint32_t fraction = (from[1] & 3U) << 8 | from[0];
    uint32_t bits = (exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13;
    float magnitude = 0;
    memcpy(&magnitude, &bits, sizeof magnitude);
    magnitude = exponent ? magnitude : (float)fraction * 0x1p-24F;
    return from[1] & 0x80 ? -magnitude : magnitude;
}

/* Starts a nested record, and gives the place of its i8. */
static uint8_t *write_steps(uint8_t *record, float scale_step, float offset_step)
{
    const float steps[] = {scale_step, offset_step};
    memcpy(record, steps, sizeof steps);
    return record + sizeof steps;
}

/* f16 scale, codes[16]. IQ4_NL is laid out in the same way. */
static void unpack_q4_0(const uint8_t *restrict block, uint8_t *restrict codes,
                        uint8_t *restrict scales)
{
    memcpy(scales, block, 2);
    spread(block + 2, 4, 16, 32, 0, codes);
}

/* f16 scale, f16 offset, codes[16] */
static void unpack_q4_1(const uint8_t *restrict block, uint8_t *restrict codes,
                        uint8_t *restrict scales)
{
    memcpy(scales, block, 4);
    spread(block + 4, 4, 16, 32, 0, codes);
}

/* f16 scale, high bits[4], low bits[16] */
static void unpack_q5_0(const uint8_t *restrict block, uint8_t *restrict codes,
                        uint8_t *restrict scales)
{
    memcpy(scales, block, 2);
    spread(block + 6, 4, 16, 32, 0, codes);
    add_fifth_bits(block + 2, codes);
}

/* f16 scale, f16 offset, high bits[4], low bits[16] */
static void unpack_q5_1(const uint8_t *restrict block, uint8_t *restrict codes,
                        uint8_t *restrict scales)
{
    memcpy(scales, block, 4);
    spread(block + 8, 4, 16, 32, 0, codes);
    add_fifth_bits(block + 4, codes);
}

/* f16 scale, i8 values[32] */
static void unpack_q8_0(const uint8_t *restrict block, uint8_t *restrict codes,
                        uint8_t *restrict scales)
{
    memcpy(scales, block, 2);
    for (int i = 0; i < 32; i++) {
        codes[i] = block[2 + i] ^ 0x80;
    }
}

/* f8e8m0 scale, f4e2m1 values[16]. GGUF reads the code of -0 as +0. */
static void unpack_mxfp4(const uint8_t *restrict block, uint8_t *restrict codes,
                         uint8_t *restrict scales)
{
    *scales = *block;
    spread(block + 1, 4, 16, 32, 0, codes);
    for (int i = 0; i < 32; i++) {
        codes[i] = codes[i] == 8 ? 0 : codes[i];
    }
}

/* 4-bit scales and minimums[16], codes[64], f16 step of scales, f16 step of minimums. Here and
 * below, a minimum is subtracted. */
static void unpack_q2_k(const uint8_t *restrict block, uint8_t *restrict codes,
                        uint8_t *restrict scales)
{
    spread(block, 4, 16, 32, 0, write_steps(scales, read_f16(block + 80), -read_f16(block + 82)));
    spread(block + 16, 2, 32, 256, 0, codes);
}

/* high bits[32], low bits[64], the scales' low bits[8] and high bits[4], f16 step. A code is
 * centered on 4, and a scale on 32. */
static void unpack_q3_k(const uint8_t *restrict block, uint8_t *restrict codes,
                        uint8_t *restrict scales)
{
    float step = read_f16(block + 108);
    uint8_t *factors = write_steps(scales, step, -4 * step);
    spread(block + 96, 4, 8, 16, 0, factors);
    spread(block + 104, 2, 4, 16, 4, factors);
    for (int i = 0; i < 16; i++) {
        factors[i] = factors[16 + i] = (uint8_t)(factors[i] - 32);
    }
    spread(block + 32, 2, 32, 256, 0, codes);
    spread(block, 1, 32, 256, 2, codes);
}

/* f16 step of scales, f16 step of minimums, and 12 bytes with eight of each in 6 bits. The first
 * four scales have a byte each, and so do the first four minimums. The others have their high bits
 * at the top of those bytes, and their low bits in the last four. */
static void unpack_six_bit_record(const uint8_t *restrict block, uint8_t *restrict record)
{
    uint8_t *factors = write_steps(record, read_f16(block), -read_f16(block + 2));
    const uint8_t *shared = block + 12;
    for (size_t kind = 0; kind < 2; kind++, factors += 8) {
        const uint8_t *own = block + 4 + 4 * kind;
        for (int i = 0; i < 4; i++) {
            factors[i] = own[i] & 63;
            factors[4 + i] = (uint8_t)((shared[i] >> 4 * kind & 15) | own[i] >> 6 << 4);
        }
    }
}

/* record[16], codes[128] */
static void unpack_q4_k(const uint8_t *restrict block, uint8_t *restrict codes,
                        uint8_t *restrict scales)
{
    unpack_six_bit_record(block, scales);
    spread(block + 16, 4, 32, 256, 0, codes);
}

/* record[16], high bits[32], low bits[128] */
static void unpack_q5_k(const uint8_t *restrict block, uint8_t *restrict codes,
                        uint8_t *restrict scales)
{
    unpack_six_bit_record(block, scales);
    spread(block + 48, 4, 32, 256, 0, codes);
    spread(block + 16, 1, 32, 256, 4, codes);
}

/* low bits[128], high bits[64], i8 scales[16], f16 step. A code is centered on 32. */
static void unpack_q6_k(const uint8_t *restrict block, uint8_t *restrict codes,
                        uint8_t *restrict scales)
{
    float step = read_f16(block + 208);
    uint8_t *factors = write_steps(scales, step, -32 * step);
    memcpy(factors, block + 192, 16);
    memcpy(factors + 16, block + 192, 16);
    spread(block, 4, 64, 256, 0, codes);
    spread(block + 128, 2, 32, 256, 4, codes);
}

#define TYPE(text, count, size) .name = (text), .elements = (count), .bytes = (size)
#define FLAT(id, width, scales, size, unpacker)                                                    \
    .dtype = TN_QFLOAT, .scheme = TN_SCHEME_##id, .bits = (width), .block = 32,                    \
    .scale_dtype = (scales), .scale_bytes = (size), .unpack = (unpacker)
#define NESTED(width, length, unpacker)                                                            \
    .dtype = TN_QFLOAT, .scheme = TN_SCHEME_NESTED, .bits = (width), .block = (length),            \
    .scale_dtype = TN_U8, .scale_bytes = TN_NESTED_RECORD_BYTES(length), .unpack = (unpacker)

static const gguf_type types[] = {
    [0] = {TYPE("F32", 1, 4), .dtype = TN_F32},
    [1] = {TYPE("F16", 1, 2), .dtype = TN_F16},
    [2] = {TYPE("Q4_0", 32, 18), FLAT(CENTERED, 4, TN_F16, 2, unpack_q4_0)},
    [3] = {TYPE("Q4_1", 32, 20), FLAT(AFFINE, 4, TN_F16, 4, unpack_q4_1)},
    [6] = {TYPE("Q5_0", 32, 22), FLAT(CENTERED, 5, TN_F16, 2, unpack_q5_0)},
    [7] = {TYPE("Q5_1", 32, 24), FLAT(AFFINE, 5, TN_F16, 4, unpack_q5_1)},
    [8] = {TYPE("Q8_0", 32, 34), FLAT(CENTERED, 8, TN_F16, 2, unpack_q8_0)},
    [9] = {TYPE("Q8_1", 0, 0)},
    [10] = {TYPE("Q2_K", 256, 84), NESTED(2, 16, unpack_q2_k)},
    [11] = {TYPE("Q3_K", 256, 110), NESTED(3, 16, unpack_q3_k)},
    [12] = {TYPE("Q4_K", 256, 144), NESTED(4, 32, unpack_q4_k)},
    [13] = {TYPE("Q5_K", 256, 176), NESTED(5, 32, unpack_q5_k)},
    [14] = {TYPE("Q6_K", 256, 210), NESTED(6, 16, unpack_q6_k)},
    [15] = {TYPE("Q8_K", 256, 292)},
    [16] = {TYPE("IQ2_XXS", 256, 66)},
    [17] = {TYPE("IQ2_XS", 256, 74)},
    [18] = {TYPE("IQ3_XXS", 256, 98)},
    [19] = {TYPE("IQ1_S", 256, 50)},
    [20] = {TYPE("IQ4_NL", 32, 18), FLAT(NL4, 4, TN_F16, 2, unpack_q4_0)},
    [21] = {TYPE("IQ3_S", 256, 110)},
    [22] = {TYPE("IQ2_S", 256, 82)},
    [23] = {TYPE("IQ4_XS", 256, 136)},
    [24] = {TYPE("I8", 1, 1), .dtype = TN_I8},
    [25] = {TYPE("I16", 1, 2), .dtype = TN_I16},
    [26] = {TYPE("I32", 1, 4), .dtype = TN_I32},
    [27] = {TYPE("I64", 1, 8), .dtype = TN_I64},
    [28] = {TYPE("F64", 1, 8), .dtype = TN_F64},
    [29] = {TYPE("IQ1_M", 256, 56)},
    [30] = {TYPE("BF16", 1, 2), .dtype = TN_BF16},
    [34] = {TYPE("TQ1_0", 256, 54)},
    [35] = {TYPE("TQ2_0", 256, 66)},
    [39] = {TYPE("MXFP4", 32, 17), FLAT(MXFP4, 4, TN_F8E8M0, 1, unpack_mxfp4)},
    [40] = {TYPE("NVFP4", 64, 36)},
    [41] = {TYPE("Q1_0", 128, 18)},
};

const gguf_type *gguf_type_of(uint32_t number)
{
    return number < sizeof types / sizeof *types && types[number].name ? &types[number] : NULL;
}
