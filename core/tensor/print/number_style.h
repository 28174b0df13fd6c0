/* Writing the elements of one tensor in columns of equal width, as NumPy does. The thread must be
 * using plain numbers. */
#ifndef CORE_NUMBER_STYLE_H
#define CORE_NUMBER_STYLE_H

#include <tenon/dtype.h>
#include <tenon/scalar.h>

typedef struct number_style {
    tn_dtype dtype;
    bool scientific;
    int whole_width, fraction_width, exponent_width;
} number_style;

typedef struct number_text {
    char text[64];
} number_text;

/* A style that suits all of these values. */
number_style number_style_of(tn_dtype dtype, const tn_scalar *values, size_t count);

number_text number_write(const number_style *style, tn_scalar value);

/* A value that stands alone: "1.0", "1e+20", "-3" or "True". */
number_text number_write_alone(tn_dtype dtype, tn_scalar value);

#endif
