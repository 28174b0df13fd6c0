/* Element types and their kinds. */
#ifndef TENON_DTYPE_H
#define TENON_DTYPE_H

#include <tenon/status.h>

TN_BEGIN_DECLS

typedef enum tn_kind {
    TN_KIND_NONE = 0,
    TN_KIND_FLOAT = 1,
    TN_KIND_INT = 2, /* signed and unsigned */
    TN_KIND_BOOL = 3
} tn_kind;

/* X(ID, name, number, kind, bits, is signed)
 *
 * The 6- and 4-bit types are packed, low bits first. A bool is one byte, 0 or 1. */
#define TN_DTYPE_TABLE(X)                                                                          \
    X(F64, f64, 1, FLOAT, 64, true)                                                                \
    X(F32, f32, 2, FLOAT, 32, true)                                                                \
    X(F16, f16, 3, FLOAT, 16, true)                                                                \
    X(BF16, bf16, 4, FLOAT, 16, true)                                                              \
    X(F8E4M3, f8e4m3, 5, FLOAT, 8, true)                                                           \
    X(F8E5M2, f8e5m2, 6, FLOAT, 8, true)                                                           \
    X(F8E8M0, f8e8m0, 7, FLOAT, 8, false)                                                          \
    X(F6E2M3, f6e2m3, 8, FLOAT, 6, true)                                                           \
    X(F6E3M2, f6e3m2, 9, FLOAT, 6, true)                                                           \
    X(F4E2M1, f4e2m1, 10, FLOAT, 4, true)                                                          \
    X(I8, i8, 11, INT, 8, true)                                                                    \
    X(I16, i16, 12, INT, 16, true)                                                                 \
    X(I32, i32, 13, INT, 32, true)                                                                 \
    X(I64, i64, 14, INT, 64, true)                                                                 \
    X(U8, u8, 15, INT, 8, false)                                                                   \
    X(U16, u16, 16, INT, 16, false)                                                                \
    X(U32, u32, 17, INT, 32, false)                                                                \
    X(U64, u64, 18, INT, 64, false)                                                                \
    X(BOOL, bool, 19, BOOL, 8, false)                                                              \
    X(QFLOAT, qfloat, 20, FLOAT, 0, true) /* quantized: its scheme gives the size */

#define TN_DTYPE_ENUM_(id, name, number, kind, bits, is_signed) TN_##id = (number),
typedef enum tn_dtype { TN_DTYPE_NONE = 0, TN_DTYPE_TABLE(TN_DTYPE_ENUM_) } tn_dtype;
#undef TN_DTYPE_ENUM_

/* One more than the highest dtype number in this release. */
#define TN_DTYPE_COUNT 21

/* A set of dtypes, with bit N for dtype number N. */
typedef uint64_t tn_dtype_set;

#define TN_DTYPE_BIT(dtype) ((tn_dtype_set)1 << (dtype))
#define TN_DTYPES_HALF (TN_DTYPE_BIT(TN_F16) | TN_DTYPE_BIT(TN_BF16))
#define TN_DTYPES_FLOAT (TN_DTYPE_BIT(TN_F64) | TN_DTYPE_BIT(TN_F32) | TN_DTYPES_HALF)
#define TN_DTYPES_SIGNED                                                                           \
    (TN_DTYPE_BIT(TN_I8) | TN_DTYPE_BIT(TN_I16) | TN_DTYPE_BIT(TN_I32) | TN_DTYPE_BIT(TN_I64))
#define TN_DTYPES_UNSIGNED                                                                         \
    (TN_DTYPE_BIT(TN_U8) | TN_DTYPE_BIT(TN_U16) | TN_DTYPE_BIT(TN_U32) | TN_DTYPE_BIT(TN_U64))
#define TN_DTYPES_INT (TN_DTYPES_SIGNED | TN_DTYPES_UNSIGNED)
#define TN_DTYPES_INT8 (TN_DTYPE_BIT(TN_I8) | TN_DTYPE_BIT(TN_U8))
#define TN_DTYPES_BITWISE (TN_DTYPES_INT | TN_DTYPE_BIT(TN_BOOL))
#define TN_DTYPES_NUMERIC (TN_DTYPES_FLOAT | TN_DTYPES_INT)
#define TN_DTYPES_ORDERED (TN_DTYPES_NUMERIC | TN_DTYPE_BIT(TN_BOOL))
#define TN_DTYPES_FLOAT8                                                                           \
    (TN_DTYPE_BIT(TN_F8E4M3) | TN_DTYPE_BIT(TN_F8E5M2) | TN_DTYPE_BIT(TN_F8E8M0))
#define TN_DTYPES_PACKED                                                                           \
    (TN_DTYPE_BIT(TN_F6E2M3) | TN_DTYPE_BIT(TN_F6E3M2) | TN_DTYPE_BIT(TN_F4E2M1))
#define TN_DTYPES_UNPACKED (TN_DTYPES_ORDERED | TN_DTYPES_FLOAT8)
#define TN_DTYPES_PLAIN (TN_DTYPES_UNPACKED | TN_DTYPES_PACKED)
#define TN_DTYPES_QUANTIZED TN_DTYPE_BIT(TN_QFLOAT)

/* What a device can do with a dtype: any of these bits. */
typedef enum tn_usage {
    TN_USAGE_NONE = 0,
    TN_USAGE_STORAGE = 1,    /* it holds tensors of the dtype, and casts them */
    TN_USAGE_ARITHMETIC = 2, /* it computes on them */
    TN_USAGE_ACCELERATED = 4 /* it has hardware for them, such as matrix units */
} tn_usage;

/* A dtype's facts. For a number that is no dtype they are "none", TN_KIND_NONE, 0 and false. */
TN_API const char *tn_dtype_name(tn_dtype dtype);
TN_API tn_kind tn_dtype_kind(tn_dtype dtype);
TN_API int32_t tn_dtype_bits(tn_dtype dtype);
TN_API bool tn_dtype_is_signed(tn_dtype dtype);

/* The bytes that `count` elements take, rounded up; SIZE_MAX if no memory could hold them. */
TN_API size_t tn_dtype_bytes(tn_dtype dtype, int64_t count);

/* The dtype with this name, in any letter case. An unknown name gives NONE and an error. */
TN_API tn_dtype tn_dtype_from_name(const char *name);

/* TN_OK if `dtype` is of `kind`, else TN_ERR_KIND_MISMATCH. */
TN_API TN_MUST_USE tn_status tn_dtype_check_kind(tn_dtype dtype, tn_kind kind);

/* "Float", "Int", "Bool" or "None". */
TN_API const char *tn_kind_name(tn_kind kind);

TN_END_DECLS
#endif
