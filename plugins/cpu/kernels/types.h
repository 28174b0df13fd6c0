/* The dtypes that C has a type for, as tables for making instances. X gets the dtype's name, and
 * whatever follows X. */
#ifndef CPU_TYPES_H
#define CPU_TYPES_H

#include <stdint.h>

typedef double f64;
typedef float f32;
typedef int8_t i8;
typedef int16_t i16;
typedef int32_t i32;
typedef int64_t i64;
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

/* clang-format off */
#define EACH_FLOAT(X, ...) X(f32, __VA_ARGS__) X(f64, __VA_ARGS__)
#define EACH_SIGNED(X, ...) \
    X(i8, __VA_ARGS__) X(i16, __VA_ARGS__) X(i32, __VA_ARGS__) X(i64, __VA_ARGS__)
#define EACH_UNSIGNED(X, ...) \
    X(u8, __VA_ARGS__) X(u16, __VA_ARGS__) X(u32, __VA_ARGS__) X(u64, __VA_ARGS__)
#define EACH_INT(X, ...) EACH_SIGNED(X, __VA_ARGS__) EACH_UNSIGNED(X, __VA_ARGS__)
#define EACH_NUMBER(X, ...) EACH_FLOAT(X, __VA_ARGS__) EACH_INT(X, __VA_ARGS__)

/* Entries for an array that is indexed by dtype: the instances NAME_f32, NAME_i8 and so on. With
 * FOR_WIDTHS, a signed dtype shares the instance of the unsigned one. */
#define FOR_FLOATS(name) [TN_F32] = name##_f32, [TN_F64] = name##_f64
#define FOR_SIGNED(name) \
    [TN_I8] = name##_i8, [TN_I16] = name##_i16, [TN_I32] = name##_i32, [TN_I64] = name##_i64
#define FOR_UNSIGNED(name) \
    [TN_U8] = name##_u8, [TN_U16] = name##_u16, [TN_U32] = name##_u32, [TN_U64] = name##_u64
#define FOR_INTS(name) FOR_SIGNED(name), FOR_UNSIGNED(name)
#define FOR_WIDTHS(name) FOR_UNSIGNED(name), \
    [TN_I8] = name##_u8, [TN_I16] = name##_u16, [TN_I32] = name##_u32, [TN_I64] = name##_u64
#define FOR_BOOL(name) [TN_BOOL] = name##_u8
/* clang-format on */

/* The bits of two f64 values. */
#define F64_ONE 0x3ff0000000000000
#define F64_MINUS_ZERO 0x8000000000000000

#define TYPE_BITS(type) ((int)(sizeof(type) * 8))
#define TYPE_IS_SIGNED(type) ((type)-1 < (type)1)
#define TYPE_MAX(type) ((type)(UINT64_MAX >> (64 - TYPE_BITS(type) + TYPE_IS_SIGNED(type))))
#define TYPE_MIN(type) ((type)~TYPE_MAX(type))

#endif
