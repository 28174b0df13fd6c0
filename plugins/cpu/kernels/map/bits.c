/* The ops on a float's sign and on its last bit. They work on codes, so f16 and bf16 step by their
 * own precision, and a NaN keeps its sign. */
#include "map.h"

#define SIGN_OF(type) ((type)((type)1 << (TYPE_BITS(type) - 1)))

/* The codes of one sign count up from zero to `infinity`, and those beyond are NaN. */
CPU_INLINE u64 next_code(u64 from, u64 toward, u64 sign, u64 infinity)
{
    const u64 size = from & ~sign, goal = toward & ~sign;
    if (size > infinity || goal > infinity) {
        return size > infinity ? from : toward;
    }
    if (from == toward || (size | goal) == 0) {
        return toward;
    }
    if (size == 0) {
        return (toward & sign) | 1;
    }
    return size > goal || ((from ^ toward) & sign) ? from - 1 : from + 1;
}

/* clang-format off */
#define EACH_CODE(X, ...) X(u16, __VA_ARGS__) X(u32, __VA_ARGS__) X(u64, __VA_ARGS__)
#define FOR_CODES(name) \
    [TN_F16] = name##_u16, [TN_BF16] = name##_u16, [TN_F32] = name##_u32, [TN_F64] = name##_u64

EACH_CODE(UNARY_TEST, sign_bit, a >= SIGN_OF(T))
EACH_CODE(BINARY, copy_sign, (a & ~SIGN_OF(T)) | (b & SIGN_OF(T)))
BINARY(u16, next_f16, next_code(a, b, SIGN_OF(T), 0x7c00))
BINARY(u16, next_bf16, next_code(a, b, SIGN_OF(T), 0x7f80))
BINARY(u32, next, next_code(a, b, SIGN_OF(T), 0x7f800000))
BINARY(u64, next, next_code(a, b, SIGN_OF(T), 0x7ff0000000000000))

/* These take no immediate, which beside f16 and bf16 would be an f32. */
#define CODE_KERNEL(id, ...) \
    {.op = TN_OP_##id, .dtypes = TN_DTYPES_FLOAT, .function = cpu_map, .flags = TN_KERNEL_STRIDED, \
     .abi_minor = 1, .data = &(const cpu_loops){GRAIN_LIGHT, {__VA_ARGS__}}}

static const cpu_kernel kernels[] = {
    CODE_KERNEL(SIGNBIT, FOR_CODES(sign_bit)),
    CODE_KERNEL(COPYSIGN, FOR_CODES(copy_sign)),
    CODE_KERNEL(NEXTAFTER, [TN_F16] = next_f16_u16, [TN_BF16] = next_bf16_u16,
                [TN_F32] = next_u32, [TN_F64] = next_u64),
};
/* clang-format on */
CPU_KERNEL_GROUP(map_bits, kernels)
