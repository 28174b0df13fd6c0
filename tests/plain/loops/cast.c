/* Casts between f32 and each of f16, bf16, i32 and bool. */
#include "loops/loops.h"

#include <math.h>

/* Both 16-bit floats have a sign, then an exponent, and then this many bits. */
static int fraction_bits(tn_dtype dtype)
{
    return dtype == TN_F16 ? 10 : 7;
}

static float from_half(tn_dtype dtype, uint16_t code)
{
    int bits = fraction_bits(dtype), top = 0x7fff >> bits, one = 1 << bits;
    int exponent = (code & 0x7fff) >> bits, fraction = code % one;
    float size = exponent == top ? (fraction ? NAN : INFINITY)
                                 : ldexpf((float)(exponent ? one + fraction : 2 * fraction),
                                          exponent - top / 2 - bits);
    return code >> 15 ? -size : size;
}

static uint16_t to_half(tn_dtype dtype, float value)
{
    int bits = fraction_bits(dtype), top = 0x7fff >> bits, least = 1 - top / 2;
    int infinity = top << bits, code = infinity + (isnan(value) ? 1 << (bits - 1) : 0);
    if (isfinite(value)) {
        int exponent = value == 0 || ilogbf(value) < least ? least : ilogbf(value);
        code = ((exponent - least) << bits) + (int)rintf(ldexpf(fabsf(value), bits - exponent));
        code = code < infinity ? code : infinity;
    }
    return (uint16_t)(code + (signbit(value) ? 0x8000 : 0));
}

static int32_t to_int(float value)
{
    if (fabsf(value) >= 0x1p31F) {
        return value > 0 ? INT32_MAX : INT32_MIN;
    }
    return isnan(value) ? 0 : (int32_t)value;
}

static float load(tn_dtype dtype, const void *data, int64_t i)
{
    switch (dtype) {
    case TN_F32:
        return ((const float *)data)[i];
    case TN_I32:
        return (float)((const int32_t *)data)[i];
    case TN_BOOL:
        return ((const bool *)data)[i];
    default:
        return from_half(dtype, ((const uint16_t *)data)[i]);
    }
}

static void store(tn_dtype dtype, void *data, int64_t i, float value)
{
    if (dtype == TN_F32) {
        ((float *)data)[i] = value;
    } else if (dtype == TN_I32) {
        ((int32_t *)data)[i] = to_int(value);
    } else if (dtype == TN_BOOL) {
        ((bool *)data)[i] = value != 0;
    } else {
        ((uint16_t *)data)[i] = to_half(dtype, value);
    }
}

tn_status loop_cast(const tn_call *call)
{
    for (int64_t i = 0; i < call->outputs[0]->count; i++) {
        store(call->outputs[0]->dtype, output(call), i,
              load(call->inputs[0]->dtype, input(call, 0), i));
    }
    return TN_OK;
}
