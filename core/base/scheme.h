/* The table of quantization schemes. */
#ifndef CORE_SCHEME_H
#define CORE_SCHEME_H

#include <tenon/quantize.h>

typedef struct scheme_traits {
    const char *name;
    int32_t bits;
    tn_dtype values, scales;
} scheme_traits;

extern const scheme_traits scheme_table[TN_SCHEME_COUNT];

/* Safe for any numbers. */
tn_status scheme_check(tn_scheme scheme, int64_t block);

#endif
