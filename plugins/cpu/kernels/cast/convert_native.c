/* Casts between the dtypes that C has a type for. */
#include <math.h>
#include <string.h>

#include "convert_steps.h"
#include "kernels/map/map.h"

typedef void (*cast_loop)(void *restrict to, const void *restrict from, int64_t count);

/* Defines NAME_FROM, in which `a` is the element. */
#define CAST(from_type, name, to_type, expression)                                                 \
    MAP_ELEMENT(name##_##from_type##_element)                                                      \
    {                                                                                              \
        const from_type a = ((const from_type *)x)[i];                                             \
        ((to_type *)out)[i] = (to_type)(expression);                                               \
    }                                                                                              \
    static void name##_##from_type(void *restrict to, const void *restrict from, int64_t count)    \
    {                                                                                              \
        each_element(name##_##from_type##_element, to, from, NULL, NULL, count);                   \
    }

/* As a float, the largest int may round up by 1, and then is still the first value too large. At
 * most one of the three terms is not 0, and for NaN none is. */
#define SATURATE(from_type, name, to_type)                                                         \
    CAST(from_type, name, to_type,                                                                 \
         (to_type)(((a > (from_type)TYPE_MIN(to_type)) & (a < (from_type)TYPE_MAX(to_type)))       \
                       ? a                                                                         \
                       : 0) |                                                                      \
             (a >= (from_type)TYPE_MAX(to_type) ? TYPE_MAX(to_type) : 0) |                         \
             (a <= (from_type)TYPE_MIN(to_type) ? TYPE_MIN(to_type) : 0))

#define SATURATE_TO(to_type, name) EACH_FLOAT(SATURATE, name##_##to_type, to_type)

/* An f64 that is exact, or else odd at the 2^11 place: it rounds to 42 bits or fewer as x does. */
static inline double keep_sticky(uint64_t x, bool is_signed)
{
    const uint64_t exact = (uint64_t)1 << 53;
    if (is_signed ? x + exact > 2 * exact : x > exact) {
        x = (x | ((x & 0x7ff) + 0x7ff)) & ~(uint64_t)0x7ff;
    }
    return is_signed ? (double)(int64_t)x : (double)x;
}

static inline float round_to_odd(double x)
{
    float nearest = (float)x;
    uint32_t bits = 0;
    memcpy(&bits, &nearest, sizeof bits);
    const double excess = fabs((double)nearest) - fabs(x);
    bits = (bits - (excess > 0)) | (fabs(excess) > 0);
    memcpy(&nearest, &bits, sizeof bits);
    return nearest;
}

/* NOLINTBEGIN(bugprone-signed-char-misuse): an i8 is a number */
/* clang-format off */
EACH_NUMBER(CAST, to_f32, f32, a)
EACH_NUMBER(CAST, to_f64, f64, a)
EACH_INT(CAST, to_u8, u8, a)
EACH_INT(CAST, to_u16, u16, a)
EACH_INT(CAST, to_u32, u32, a)
EACH_INT(CAST, to_u64, u64, a)
EACH_INT(SATURATE_TO, to)
EACH_FLOAT(CAST, to_bool, u8, a != 0)
EACH_UNSIGNED(CAST, to_bool, u8, a != 0)

CAST(f64, to_odd, f32, round_to_odd(a))
CAST(i32, to_odd, f32, round_to_odd(a))
CAST(u32, to_odd, f32, round_to_odd(a))
CAST(i64, to_odd, f32, round_to_odd(keep_sticky((u64)a, true)))
CAST(u64, to_odd, f32, round_to_odd(keep_sticky(a, false)))
/* NOLINTEND(bugprone-signed-char-misuse) */

#define FROM_ALL(from_floats, from_ints) \
    {FOR_FLOATS(from_floats), FOR_INTS(from_ints), FOR_BOOL(from_ints)}

static const cast_loop casts[TN_DTYPE_COUNT][TN_DTYPE_COUNT] = {
    [TN_F32] = FROM_ALL(to_f32, to_f32), [TN_F64] = FROM_ALL(to_f64, to_f64),
    [TN_I8] = FROM_ALL(to_i8, to_u8),    [TN_U8] = FROM_ALL(to_u8, to_u8),
    [TN_I16] = FROM_ALL(to_i16, to_u16), [TN_U16] = FROM_ALL(to_u16, to_u16),
    [TN_I32] = FROM_ALL(to_i32, to_u32), [TN_U32] = FROM_ALL(to_u32, to_u32),
    [TN_I64] = FROM_ALL(to_i64, to_u64), [TN_U64] = FROM_ALL(to_u64, to_u64),
    [TN_BOOL] = {FOR_FLOATS(to_bool), FOR_WIDTHS(to_bool)},
};
/* clang-format on */

void cpu_cast_native(void *to, tn_dtype to_dtype, const void *from, tn_dtype dtype, int64_t count)
{
    casts[to_dtype][dtype](to, from, count);
}

void cpu_round_to_odd(float *to, const void *from, tn_dtype dtype, int64_t count)
{
    static const cast_loop inexact[TN_DTYPE_COUNT] = {
        [TN_F64] = to_odd_f64, [TN_I32] = to_odd_i32, [TN_U32] = to_odd_u32,
        [TN_I64] = to_odd_i64, [TN_U64] = to_odd_u64,
    };
    (inexact[dtype] ? inexact[dtype] : casts[TN_F32][dtype])(to, from, count);
}
