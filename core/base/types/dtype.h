/* The dtype table, for code that already knows its dtype to be valid. */
#ifndef CORE_DTYPE_H
#define CORE_DTYPE_H

#include "base/text/spelling.h"

#include <tenon/dtype.h>

typedef struct dtype_traits {
    const char *name;
    tn_kind kind;
    int16_t bits;
    bool is_signed;
} dtype_traits;

extern const dtype_traits dtype_table[TN_DTYPE_COUNT];

static inline bool dtype_in(tn_dtype dtype, tn_dtype_set set)
{
    return (set >> dtype) & 1;
}

/* Safe for any number. */
static inline bool dtype_is_plain(tn_dtype dtype)
{
    return (uint32_t)dtype < TN_DTYPE_COUNT && dtype_in(dtype, TN_DTYPES_PLAIN);
}

/* f32 for f16 and bf16, else the dtype itself. */
static inline tn_dtype dtype_compute(tn_dtype dtype)
{
    return dtype_in(dtype, TN_DTYPES_HALF) ? TN_F32 : dtype;
}

/* The dtype of a sum or a product of many. */
static inline tn_dtype dtype_of_sum(tn_dtype dtype)
{
    if (dtype_table[dtype].kind == TN_KIND_FLOAT) {
        return dtype;
    }
    return dtype_in(dtype, TN_DTYPES_UNSIGNED) ? TN_U64 : TN_I64;
}

/* Offers the name of a dtype, and what other libraries call it, as what a word may have meant. */
void dtype_offer_name(nearest_word *nearest, tn_dtype dtype);

/* TN_OK for a plain dtype, else a failure that says what came. */
tn_status dtype_check_plain(tn_dtype dtype);

/* The status for a dtype that is not `expected`: a kind mismatch, or within a kind a dtype one. */
tn_status dtype_mismatch_status(tn_dtype expected, tn_dtype got);

/* That failure, for two operands of an op. */
tn_status dtype_mismatch(tn_dtype expected, tn_dtype got);

#endif
