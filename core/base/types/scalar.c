#include "base/types/scalar.h"
#include "base/compiler.h"
#include "base/error.h"
#include "base/platform/float_modes.h"
#include "base/types/dtype.h"
#include "base/types/minifloat.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

tn_scalar tn_scalar_float(double value)
{
    return (tn_scalar){.type = TN_SCALAR_FLOAT, .real = value};
}

/* A double holds every whole number up to this exactly. */
#define EXACT_LIMIT (INT64_C(1) << 53)

/* The volatile variables keep the rounding between the two changes of mode. */
static COLD tn_scalar scalar_rounded(tn_scalar_type type, int64_t integer)
{
    float_modes callers = float_modes_enter();
    volatile int64_t bits = integer;
    volatile double real = type == TN_SCALAR_UINT ? (double)(uint64_t)bits : (double)bits;
    float_modes_leave(callers);
    return (tn_scalar){.type = type, .real = real, .integer = integer};
}

tn_scalar tn_scalar_int(int64_t value)
{
    if (value < -EXACT_LIMIT || value > EXACT_LIMIT) {
        return scalar_rounded(TN_SCALAR_INT, value);
    }
    return (tn_scalar){.type = TN_SCALAR_INT, .real = (double)value, .integer = value};
}

tn_scalar tn_scalar_uint(uint64_t value)
{
    int64_t bits = (int64_t)value;
    if (value > EXACT_LIMIT) {
        return scalar_rounded(TN_SCALAR_UINT, bits);
    }
    return (tn_scalar){.type = TN_SCALAR_UINT, .real = (double)bits, .integer = bits};
}

tn_scalar tn_scalar_bool(bool value)
{
    return (tn_scalar){.type = TN_SCALAR_BOOL, .real = value, .integer = value};
}

tn_scalar tn_scalar_none(void)
{
    return (tn_scalar){.type = TN_SCALAR_NONE};
}

bool scalar_whole(tn_scalar value, __int128 *whole)
{
    switch (value.type) {
    case TN_SCALAR_INT:
    case TN_SCALAR_BOOL:
        *whole = value.integer;
        return true;
    case TN_SCALAR_UINT:
        *whole = (uint64_t)value.integer;
        return true;
    case TN_SCALAR_FLOAT:
        if (value.real >= -0x1p63 && value.real < 0x1p64 && value.real == trunc(value.real)) {
            *whole = (__int128)value.real;
            return true;
        }
        return false;
    default:
        return false;
    }
}

tn_scalar scalar_from_whole(__int128 whole)
{
    return whole > INT64_MAX ? tn_scalar_uint((uint64_t)whole) : tn_scalar_int((int64_t)whole);
}

/* A double that rounds to any narrower float as `whole` itself would: the bits that do not fit
 * are folded into the last one that does. */
static double sticky_double(__int128 whole)
{
    uint64_t magnitude = (uint64_t)(whole < 0 ? -whole : whole);
    if (magnitude >> 53 && magnitude & 0x7ff) {
        magnitude = (magnitude & ~(uint64_t)0x7ff) | 0x800;
    }
    return whole < 0 ? -(double)magnitude : (double)magnitude;
}

static uint64_t encode_float(tn_scalar value, tn_dtype dtype)
{
    __int128 whole = 0;
    double real = value.real;
    if (value.type != TN_SCALAR_FLOAT && scalar_whole(value, &whole)) {
        real = dtype == TN_F64 ? (double)whole : sticky_double(whole);
    }
    uint64_t code = 0;
    if (dtype == TN_F64) {
        memcpy(&code, &real, sizeof real);
    } else if (dtype == TN_F32) {
        float narrow = (float)real;
        memcpy(&code, &narrow, sizeof narrow);
    } else {
        code = minifloat_encode(dtype, real);
    }
    return code;
}

static tn_status does_not_fit(tn_scalar value, tn_dtype dtype, int64_t low, uint64_t high)
{
    char text[32];
    if (value.type == TN_SCALAR_FLOAT) {
        snprintf(text, sizeof text, "%.17g", value.real);
    } else if (value.type == TN_SCALAR_UINT) {
        snprintf(text, sizeof text, "%" PRIu64, (uint64_t)value.integer);
    } else {
        snprintf(text, sizeof text, "%" PRId64, value.integer);
    }
    return fail(TN_ERR_INVALID_ARGUMENT,
                "expected a whole number from %" PRId64 " to %" PRIu64 " for dtype %s, got %s", low,
                high, tn_dtype_name(dtype), text);
}

tn_status scalar_encode(tn_scalar value, tn_dtype dtype, uint64_t *code)
{
    const dtype_traits *traits = &dtype_table[dtype];
    if (value.type < TN_SCALAR_FLOAT || value.type > TN_SCALAR_BOOL) {
        return fail(TN_ERR_INVALID_ARGUMENT,
                    "expected a scalar such as TN_FLOAT(1.5) or TN_INT(3), got none");
    }
    if (traits->kind == TN_KIND_FLOAT) {
        *code = encode_float(value, dtype);
        return TN_OK;
    }
    uint64_t mask = UINT64_MAX >> (64 - traits->bits);
    uint64_t high = dtype == TN_BOOL ? 1 : mask >> traits->is_signed;
    int64_t low = traits->is_signed ? -(int64_t)high - 1 : 0;
    __int128 whole = 0;
    if (!scalar_whole(value, &whole) || whole < low || whole > (__int128)high) {
        return does_not_fit(value, dtype, low, high);
    }
    *code = (uint64_t)whole & mask;
    return TN_OK;
}

tn_scalar scalar_decode(tn_dtype dtype, uint64_t code)
{
    const dtype_traits *traits = &dtype_table[dtype];
    if (dtype == TN_F64) {
        double real = 0;
        memcpy(&real, &code, sizeof real);
        return tn_scalar_float(real);
    }
    if (dtype == TN_F32) {
        float real = 0;
        memcpy(&real, &code, sizeof real);
        return tn_scalar_float(real);
    }
    if (traits->kind == TN_KIND_FLOAT) {
        return tn_scalar_float(minifloat_decode(dtype, (uint32_t)code));
    }
    if (dtype == TN_BOOL) {
        return tn_scalar_bool(code != 0);
    }
    int unused = 64 - traits->bits;
    return traits->is_signed ? tn_scalar_int((int64_t)(code << unused) >> unused)
                             : tn_scalar_uint(code);
}

tn_status scalar_convert(tn_scalar *value, tn_dtype dtype)
{
    uint64_t code = 0;
    TRY(scalar_encode(*value, dtype, &code));
    *value = scalar_decode(dtype, code);
    return TN_OK;
}
