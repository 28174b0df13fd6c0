#include "check/data/elements.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/status.h>

/* What the codes with the highest exponent mean. */
typedef enum top_codes { TOP_IEEE, TOP_ONE_NAN, TOP_FINITE } top_codes;

typedef struct float_format {
    int exponent_bits, fraction_bits;
    top_codes top;
} float_format;

static const float_format formats[TN_DTYPE_COUNT] = {
    [TN_F64] = {11, 52, TOP_IEEE},     [TN_F32] = {8, 23, TOP_IEEE},
    [TN_F16] = {5, 10, TOP_IEEE},      [TN_BF16] = {8, 7, TOP_IEEE},
    [TN_F8E4M3] = {4, 3, TOP_ONE_NAN}, [TN_F8E5M2] = {5, 2, TOP_IEEE},
    [TN_F8E8M0] = {8, 0, TOP_ONE_NAN}, [TN_F6E2M3] = {2, 3, TOP_FINITE},
    [TN_F6E3M2] = {3, 2, TOP_FINITE},  [TN_F4E2M1] = {2, 1, TOP_FINITE},
};

static int bias_of(tn_dtype dtype)
{
    return (1 << formats[dtype].exponent_bits) / 2 - 1;
}

uint8_t *elements_allocate(tn_dtype dtype, int64_t count)
{
    uint8_t *data = calloc(tn_dtype_bytes(dtype, count) + 1, 1);
    if (!data) {
        tn_set_error(TN_ERR_OUT_OF_MEMORY, "no host memory for %lld elements", (long long)count);
    }
    return data;
}

uint64_t element_load(const uint8_t *data, int32_t bits, int64_t index)
{
    uint64_t code = 0;
    switch (bits) {
    case 8:
        return data[index];
    case 16:
        memcpy(&code, data + index * 2, 2);
        return code;
    case 32:
        memcpy(&code, data + index * 4, 4);
        return code;
    case 64:
        memcpy(&code, data + index * 8, 8);
        return code;
    default:
        for (int64_t bit = 0, at = index * bits; bit < bits; bit++, at++) {
            code |= (uint64_t)(data[at / 8] >> at % 8 & 1) << bit;
        }
        return code;
    }
}

void element_store(uint8_t *data, int32_t bits, int64_t index, uint64_t code)
{
    switch (bits) {
    case 8:
        data[index] = (uint8_t)code;
        return;
    case 16:
        memcpy(data + index * 2, &code, 2);
        return;
    case 32:
        memcpy(data + index * 4, &code, 4);
        return;
    case 64:
        memcpy(data + index * 8, &code, 8);
        return;
    default:
        break;
    }
    for (int64_t bit = 0, at = index * bits; bit < bits; bit++, at++) {
        data[at / 8] = (uint8_t)((data[at / 8] & ~(1U << at % 8)) | (code >> bit & 1) << at % 8);
    }
}

static double narrow_real(tn_dtype dtype, uint64_t code)
{
    const float_format *format = &formats[dtype];
    int top_exponent = (1 << format->exponent_bits) - 1, one = 1 << format->fraction_bits;
    int fraction = (int)code & (one - 1);
    int exponent = (int)(code >> format->fraction_bits) & top_exponent;
    double sign = code >> (format->exponent_bits + format->fraction_bits) ? -1 : 1;
    if (exponent == top_exponent && format->top == TOP_IEEE) {
        return fraction ? NAN : sign * INFINITY;
    }
    if (exponent == top_exponent && format->top == TOP_ONE_NAN && fraction == one - 1) {
        return NAN;
    }
    bool subnormal = exponent == 0 && format->fraction_bits > 0;
    return sign * ldexp(subnormal ? 2 * fraction : one + fraction,
                        exponent - bias_of(dtype) - format->fraction_bits);
}

double element_real(tn_dtype dtype, uint64_t code)
{
    if (dtype == TN_F64) {
        double value;
        memcpy(&value, &code, sizeof value);
        return value;
    }
    if (dtype == TN_F32) {
        float value;
        memcpy(&value, &code, sizeof value);
        return value;
    }
    return narrow_real(dtype, code);
}

/* Truncates the bits of an f32 to those of an f16. */
static uint64_t half_code(uint32_t single)
{
    uint32_t sign = single >> 16 & 0x8000, fraction = single & 0x7fffff;
    int exponent = (int)(single >> 23 & 0xff) - 127;
    if (exponent == 128) {
        return sign | (fraction ? 0x7e00 : 0x7c00);
    }
    if (exponent > 15) {
        return sign | 0x7bff;
    }
    if (exponent >= -14) {
        return sign | (uint32_t)(exponent + 15) << 10 | fraction >> 13;
    }
    return exponent < -24 ? sign : sign | (fraction | 0x800000) >> (-1 - exponent);
}

uint64_t element_from_real(tn_dtype dtype, double value)
{
    if (dtype == TN_F64) {
        uint64_t code;
        memcpy(&code, &value, sizeof code);
        return code;
    }
    bool overflows = fabs(value) > FLT_MAX && isfinite(value);
    float single = (float)(overflows ? copysign(FLT_MAX, value) : value);
    uint32_t code;
    memcpy(&code, &single, sizeof code);
    return dtype == TN_F32 ? code : dtype == TN_BF16 ? code >> 16 : half_code(code);
}

uint64_t element_coarse(tn_dtype dtype, uint64_t code)
{
    if ((dtype != TN_F32 && dtype != TN_F16) || isnan(element_real(dtype, code))) {
        return code;
    }
    bool vanishes = fabs(element_real(dtype, code)) < element_smallest(TN_F16);
    int dropped = vanishes ? tn_dtype_bits(dtype) - 1 : dtype == TN_F32 ? 16 : 3;
    return code >> dropped << dropped;
}

double element_smallest(tn_dtype dtype)
{
    return ldexp(1, 1 - bias_of(dtype));
}

double element_largest(tn_dtype dtype)
{
    return ldexp(2 - ldexp(1, -formats[dtype].fraction_bits), bias_of(dtype));
}

element_text element_format(tn_dtype dtype, uint64_t code)
{
    element_text out;
    int32_t bits = tn_dtype_bits(dtype);
    if (tn_dtype_kind(dtype) == TN_KIND_FLOAT) {
        snprintf(out.text, sizeof out.text, "%.*g (0x%" PRIx64 ")", bits == 64 ? 17 : 9,
                 element_real(dtype, code), code);
    } else if (tn_dtype_is_signed(dtype)) {
        uint64_t sign = (uint64_t)1 << (bits - 1);
        snprintf(out.text, sizeof out.text, "%" PRId64, (int64_t)((code ^ sign) - sign));
    } else {
        snprintf(out.text, sizeof out.text, "%" PRIu64, code);
    }
    return out;
}
