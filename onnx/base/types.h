/* ONNX's element types, and the dtypes that hold them. */
#ifndef ONNX_BASE_TYPES_H
#define ONNX_BASE_TYPES_H

#include <tenon/io.h>

/* X(ID, the format's number, name, bits, the dtype that holds it)
 *
 * An int of 2 or 4 bits is held in a whole byte, and may only be used inside a model. */
#define ONNX_TYPE_TABLE(X)                                                                         \
    X(F32, 1, "f32", 32, TN_F32)                                                                   \
    X(U8, 2, "u8", 8, TN_U8)                                                                       \
    X(I8, 3, "i8", 8, TN_I8)                                                                       \
    X(U16, 4, "u16", 16, TN_U16)                                                                   \
    X(I16, 5, "i16", 16, TN_I16)                                                                   \
    X(I32, 6, "i32", 32, TN_I32)                                                                   \
    X(I64, 7, "i64", 64, TN_I64)                                                                   \
    X(STRING, 8, "string", 0, TN_DTYPE_NONE)                                                       \
    X(BOOL, 9, "bool", 8, TN_BOOL)                                                                 \
    X(F16, 10, "f16", 16, TN_F16)                                                                  \
    X(F64, 11, "f64", 64, TN_F64)                                                                  \
    X(U32, 12, "u32", 32, TN_U32)                                                                  \
    X(U64, 13, "u64", 64, TN_U64)                                                                  \
    X(COMPLEX64, 14, "complex64", 64, TN_DTYPE_NONE)                                               \
    X(COMPLEX128, 15, "complex128", 128, TN_DTYPE_NONE)                                            \
    X(BF16, 16, "bf16", 16, TN_BF16)                                                               \
    X(F8E4M3, 17, "f8e4m3", 8, TN_F8E4M3)                                                          \
    X(F8E4M3FNUZ, 18, "f8e4m3fnuz", 8, TN_DTYPE_NONE)                                              \
    X(F8E5M2, 19, "f8e5m2", 8, TN_F8E5M2)                                                          \
    X(F8E5M2FNUZ, 20, "f8e5m2fnuz", 8, TN_DTYPE_NONE)                                              \
    X(U4, 21, "u4", 4, TN_U8)                                                                      \
    X(I4, 22, "i4", 4, TN_I8)                                                                      \
    X(F4E2M1, 23, "f4e2m1", 4, TN_F4E2M1)                                                          \
    X(F8E8M0, 24, "f8e8m0", 8, TN_F8E8M0)                                                          \
    X(U2, 25, "u2", 2, TN_U8)                                                                      \
    X(I2, 26, "i2", 2, TN_I8)                                                                      \
    X(F6E2M3, 27, "f6e2m3", 6, TN_F6E2M3)                                                          \
    X(F6E3M2, 28, "f6e3m2", 6, TN_F6E3M2)

#define ONNX_TYPE_ENUM(id, number, name, bits, dtype) ONNX_##id = (number),
typedef enum onnx_type { ONNX_UNDEFINED = 0, ONNX_TYPE_TABLE(ONNX_TYPE_ENUM) } onnx_type;
#undef ONNX_TYPE_ENUM

/* For a number that is no type these are "unknown", 0 and TN_DTYPE_NONE. */
const char *onnx_type_name(int64_t type);
int32_t onnx_type_bits(int64_t type);
tn_dtype onnx_type_dtype(int64_t type);

/* Whether it is one of the ints of 2 or 4 bits. */
bool onnx_type_is_narrow(int64_t type);

/* The type that is exactly this dtype. */
onnx_type onnx_type_of(tn_dtype dtype);

#endif
