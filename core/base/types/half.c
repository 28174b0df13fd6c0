#include "base/types/half.h"

#include <string.h>

enum {
    F32_INFINITY = 0x7f800000,
    F32_LEADING_ONE = 0x800000,
    F16_INFINITY = 0x7c00,
    BF16_INFINITY = 0x7f80,
    F16_DROPPED_BITS = 13,
    BIAS_DIFFERENCE = 127 - 15
};

/* Ties go to the even side. */
static uint32_t shift_rounding(uint32_t bits, uint32_t shift)
{
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

/* Of a finite magnitude. It may be the code of infinity, or more. */
static uint32_t f16_code(uint32_t magnitude)
{
    uint32_t exponent = magnitude >> 23;
    if (exponent > BIAS_DIFFERENCE) {
        return shift_rounding(magnitude - (BIAS_DIFFERENCE << 23), F16_DROPPED_BITS);
    }
    uint32_t shift = F16_DROPPED_BITS + 1 + BIAS_DIFFERENCE - exponent;
    return shift > 24 ? 0 : shift_rounding(magnitude % F32_LEADING_ONE + F32_LEADING_ONE, shift);
}

bool halves_from_floats(tn_dtype half, uint16_t *to, const void *from, int64_t count)
{
    const uint32_t infinity = half == TN_F16 ? F16_INFINITY : BF16_INFINITY;
    bool saturated = false;
    for (int64_t i = 0; i < count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, (const char *)from + i * 4, sizeof bits);
        uint32_t magnitude = bits & INT32_MAX;
        uint32_t code = half == TN_F16 ? f16_code(magnitude) : shift_rounding(magnitude, 16);
        if (magnitude >= F32_INFINITY) {
            code = magnitude == F32_INFINITY ? infinity : INT16_MAX;
        } else if (code >= infinity) {
            code = infinity - 1;
            saturated = true;
        }
        to[i] = (uint16_t)(code | bits >> 31 << 15);
    }
    return saturated;
}

static uint32_t f16_magnitude_widened(uint32_t code)
{
    if (code >= F16_INFINITY) {
        return code << F16_DROPPED_BITS | F32_INFINITY;
    }
    /* A subnormal is shifted until it has a leading one, and its exponent goes down as far. */
    uint32_t shift = code && code < 0x400 ? (uint32_t)__builtin_clz(code) - 21 : 0;
    return code ? (code << (F16_DROPPED_BITS + shift)) + ((BIAS_DIFFERENCE - shift) << 23) : 0;
}

void halves_widen(tn_dtype half, void *data, int64_t count)
{
    for (int64_t i = count - 1; i >= 0; i--) {
        uint16_t code = 0;
        memcpy(&code, (const char *)data + i * 2, sizeof code);
        uint32_t bits = half == TN_F16
                            ? f16_magnitude_widened(code & INT16_MAX) | (uint32_t)code >> 15 << 31
                            : (uint32_t)code << 16;
        memcpy((char *)data + i * 4, &bits, sizeof bits);
    }
}
