#include "base/types/minifloat.h"
#include "base/types/dtype.h"

#include <math.h>

/* The codes are magnitudes, without the sign bit. Those above `largest` are infinity or NaN. */
typedef struct format {
    int mantissa_bits, bias;
    uint32_t largest;
    uint32_t infinity, nan; /* 0 where the format has none */
    bool saturates;
} format;

static const format formats[] = {
    [TN_F16] = {10, 15, 0x7bff, 0x7c00, 0x7e00, false},
    [TN_BF16] = {7, 127, 0x7f7f, 0x7f80, 0x7fc0, false},
    [TN_F8E4M3] = {3, 7, 0x7e, 0, 0x7f, true},
    [TN_F8E5M2] = {2, 15, 0x7b, 0x7c, 0x7e, true},
    [TN_F6E2M3] = {3, 1, 0x1f, 0, 0, true},
    [TN_F6E3M2] = {2, 3, 0x1f, 0, 0, true},
    [TN_F4E2M1] = {1, 1, 0x7, 0, 0, true},
};

enum { POWER_BIAS = 127, POWER_LARGEST = 254, POWER_NAN = 255 };

static uint32_t encode_power(double value)
{
    if (isnan(value) || value < 0) {
        return POWER_NAN;
    }
    int exponent = 0;
    double fraction = frexp(fmin(fmax(value, 0x1p-127), 0x1p127), &exponent);
    return (uint32_t)(exponent - (fraction < 0.75) + POWER_BIAS);
}

/* Not nearbyint, which follows the caller's rounding mode. */
static double round_half_even(double value)
{
    double below = floor(value);
    double rest = value - below;
    return below + (rest > 0.5 || (rest == 0.5 && fmod(below, 2) != 0));
}

uint32_t minifloat_encode(tn_dtype dtype, double value)
{
    if (dtype == TN_F8E8M0) {
        return encode_power(value);
    }
    const format *form = &formats[dtype];
    uint32_t sign = signbit(value) ? 1U << (dtype_table[dtype].bits - 1) : 0;
    if (isnan(value)) {
        return form->nan ? sign | form->nan : 0;
    }
    double magnitude = fmin(fabs(value), 0x1p200);
    int lowest = 1 - form->bias;
    int exponent = magnitude < ldexp(1, lowest) ? lowest : ilogb(magnitude);
    /* A mantissa that rounds up to the next power carries into the exponent. */
    uint32_t code = ((uint32_t)(exponent - lowest) << form->mantissa_bits) +
                    (uint32_t)round_half_even(ldexp(magnitude, form->mantissa_bits - exponent));
    if (code > form->largest) {
        code = form->saturates ? form->largest : form->infinity;
    }
    return sign | code;
}

double minifloat_decode(tn_dtype dtype, uint32_t code)
{
    if (dtype == TN_F8E8M0) {
        return code > POWER_LARGEST ? NAN : ldexp(1, (int)code - POWER_BIAS);
    }
    const format *form = &formats[dtype];
    uint32_t sign = 1U << (dtype_table[dtype].bits - 1);
    uint32_t magnitude = code & (sign - 1);
    uint32_t one = 1U << form->mantissa_bits;
    int field = (int)(magnitude >> form->mantissa_bits);
    double value = ldexp((magnitude & (one - 1)) + (field ? one : 0),
                         (field ? field : 1) - form->bias - form->mantissa_bits);
    if (magnitude > form->largest) {
        value = magnitude == form->infinity ? INFINITY : NAN;
    }
    return code & sign ? -value : value;
}
