#include "tensor/print/number_style.h"
#include "base/types/dtype.h"
#include "base/types/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PRECISION = 8, ALL_DIGITS = 17 };

/* The fewest digits after the point, up to `most`, that read back as the same value. Dtypes that
 * NumPy lacks are held to f32, and so show their exact values. */
static number_text shortest(tn_dtype dtype, double value, bool scientific, int most)
{
    dtype = dtype == TN_F64 || dtype == TN_F16 ? dtype : TN_F32;
    number_text out;
    for (int digits = 0;; digits++) {
        snprintf(out.text, sizeof out.text, scientific ? "%#.*e" : "%#.*f", digits, value);
        tn_scalar back = TN_FLOAT(strtod(out.text, NULL));
        if (digits == most || (scalar_convert(&back, dtype) == TN_OK && back.real == value)) {
            break;
        }
    }
    char *end = out.text + strcspn(out.text, "e");
    char *kept = end;
    while (kept[-1] == '0') {
        kept--;
    }
    memmove(kept, end, strlen(end) + 1);
    return out;
}

static number_text bare(const number_style *style, tn_scalar value)
{
    number_text out;
    if (value.type == TN_SCALAR_BOOL) {
        snprintf(out.text, sizeof out.text, "%s", value.integer ? "True" : "False");
    } else if (value.type == TN_SCALAR_INT) {
        snprintf(out.text, sizeof out.text, "%" PRId64, value.integer);
    } else if (value.type == TN_SCALAR_UINT) {
        snprintf(out.text, sizeof out.text, "%" PRIu64, (uint64_t)value.integer);
    } else if (!isfinite(value.real)) {
        snprintf(out.text, sizeof out.text, "%s",
                 isnan(value.real) ? "nan" : (value.real < 0 ? "-inf" : "inf"));
    } else {
        out = shortest(style->dtype, value.real, style->scientific, PRECISION);
    }
    return out;
}

/* From here on, the digits before the point say more than the dtype holds. */
static double positional_limit(tn_dtype dtype, double for_f64)
{
    return dtype == TN_F64 ? for_f64 : (dtype == TN_F16 ? 1e3 : 1e6);
}

static bool needs_exponents(tn_dtype dtype, const tn_scalar *values, size_t count)
{
    double low = INFINITY;
    double high = 0;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(values[i].real) && values[i].real != 0) {
            low = fmin(low, fabs(values[i].real));
            high = fmax(high, fabs(values[i].real));
        }
    }
    return high >= positional_limit(dtype, 1e8) || low < 1e-4 || high / low > 1e3;
}

static void widen(int *width, size_t to)
{
    *width = (int)to > *width ? (int)to : *width;
}

/* The width of what follows the whole digits. */
static int tail_width(const number_style *style)
{
    bool floats = dtype_table[style->dtype].kind == TN_KIND_FLOAT;
    return floats + style->fraction_width + (style->scientific ? style->exponent_width + 2 : 0);
}

number_style number_style_of(tn_dtype dtype, const tn_scalar *values, size_t count)
{
    bool floats = dtype_table[dtype].kind == TN_KIND_FLOAT;
    number_style style = {.dtype = dtype,
                          .scientific = floats && needs_exponents(dtype, values, count),
                          .whole_width = dtype == TN_BOOL ? 5 : 0};
    int word_width = 0;
    for (size_t i = 0; i < count; i++) {
        number_text number = bare(&style, values[i]);
        const char *point = strchr(number.text, '.');
        if (!point) {
            widen(&word_width, strlen(number.text));
            continue;
        }
        size_t fraction = strcspn(point + 1, "e");
        widen(&style.whole_width, (size_t)(point - number.text));
        widen(&style.fraction_width, fraction);
        widen(&style.exponent_width, style.scientific ? strlen(point + fraction + 3) : 0);
    }
    if (word_width > tail_width(&style)) {
        widen(&style.whole_width, (size_t)(word_width - tail_width(&style)));
    }
    return style;
}

number_text number_write(const number_style *style, tn_scalar value)
{
    number_text number = bare(style, value);
    number_text out;
    char *point = strchr(number.text, '.');
    if (!point) {
        snprintf(out.text, sizeof out.text, "%*.24s", style->whole_width + tail_width(style),
                 number.text);
    } else if (style->scientific) {
        snprintf(number.text, sizeof number.text, "%#.*e", style->fraction_width, value.real);
        char *exponent = strchr(number.text, 'e');
        *exponent = '\0';
        snprintf(out.text, sizeof out.text, "%*.24se%+0*ld",
                 style->whole_width + 1 + style->fraction_width, number.text,
                 style->exponent_width + 1, strtol(exponent + 1, NULL, 10));
    } else {
        *point = '\0';
        snprintf(out.text, sizeof out.text, "%*.24s.%-*.24s", style->whole_width, number.text,
                 style->fraction_width, point + 1);
    }
    return out;
}

number_text number_write_alone(tn_dtype dtype, tn_scalar value)
{
    double size = fabs(value.real);
    if (value.type != TN_SCALAR_FLOAT || !isfinite(size)) {
        return bare(&(number_style){.dtype = dtype}, value);
    }
    bool scientific = size != 0 && (size < 1e-4 || size >= positional_limit(dtype, 1e16));
    number_text out = shortest(dtype, value.real, scientific, ALL_DIGITS + 4);
    char *point = strchr(out.text, '.');
    if (point[1] == 'e') {
        memmove(point, point + 1, strlen(point));
    } else if (point[1] == '\0') {
        memcpy(point, ".0", sizeof ".0");
    }
    return out;
}
