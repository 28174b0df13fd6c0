/* The table of quantization schemes. */
#ifndef CORE_SCHEME_H
#define CORE_SCHEME_H

#include <tenon/kernel.h>
#include <tenon/quantize.h>

typedef struct scheme_traits {
    const char *name;
    int32_t bits;
    tn_dtype values, scales;
} scheme_traits;

extern const scheme_traits scheme_table[TN_SCHEME_COUNT];

/* Checks all but the axis, and fills in the defaults. Safe for any numbers. */
tn_status format_complete(tn_quantization *format);

/* The size of a row's values in bytes, and of its scales in elements. A block of 0 is one block. */
int64_t format_row_bytes(const tn_quantization *format, int64_t length);
int64_t format_row_scales(const tn_quantization *format, int64_t length);

/* What a kernel is told of a format, for rows of `length`. A block of 0 stays 0. */
tn_attrs format_attrs(const tn_quantization *format, int64_t length);

#endif
