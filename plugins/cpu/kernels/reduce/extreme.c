/* max, min, argmax and argmin; and any and all, which are max and min over bools. */
#include "kernels/simd/vector.h"
#include "kernels/types.h"
#include "reduce.h"

enum {
    GROUP = 4, /* vectors, whose best keys are kept for the search */
    MOST_GROUPS = 32
};

/* NOLINTBEGIN(readability-duplicate-include, bugprone-signed-char-misuse) */
#define T f32
#define IS_FLOAT 1
#include "extreme_template.h"
#define T f64
#define IS_FLOAT 1
#include "extreme_template.h"
#define T i8
#define IS_FLOAT 0
#include "extreme_template.h"
#define T i16
#define IS_FLOAT 0
#include "extreme_template.h"
#define T i32
#define IS_FLOAT 0
#include "extreme_template.h"
#define T i64
#define IS_FLOAT 0
#include "extreme_template.h"
/* NOLINTEND(readability-duplicate-include, bugprone-signed-char-misuse) */

#define REDUCER(type, dtype, lowest)                                                               \
    {                                                                                              \
        .input = (dtype), .identity = (lowest), .along = along_##type, .across = across_##type,    \
        .merge = merge_##type, .finish = finish_##type                                             \
    }

static const cpu_reducer of_f32 = REDUCER(f32, TN_F32, 0xff800000);
static const cpu_reducer of_f64 = REDUCER(f64, TN_F64, 0xfff0000000000000);
static const cpu_reducer of_8_bits = REDUCER(i8, TN_DTYPE_NONE, 0x80);
static const cpu_reducer of_16_bits = REDUCER(i16, TN_DTYPE_NONE, 0x8000);
static const cpu_reducer of_32_bits = REDUCER(i32, TN_DTYPE_NONE, 0x80000000);
static const cpu_reducer of_64_bits = REDUCER(i64, TN_DTYPE_NONE, 0x8000000000000000);
static const cpu_reducer of_truths = REDUCER(i8, TN_BOOL, 0x80);

#define INTS_OF(bits) (TN_DTYPE_BIT(TN_I##bits) | TN_DTYPE_BIT(TN_U##bits))
#define FOR_EVERY_DTYPE(id)                                                                        \
    REDUCE_KERNEL(id, TN_DTYPE_BIT(TN_F32) | TN_DTYPES_HALF, &of_f32),                             \
        REDUCE_KERNEL(id, TN_DTYPE_BIT(TN_F64), &of_f64),                                          \
        REDUCE_KERNEL(id, INTS_OF(8) | TN_DTYPE_BIT(TN_BOOL), &of_8_bits),                         \
        REDUCE_KERNEL(id, INTS_OF(16), &of_16_bits), REDUCE_KERNEL(id, INTS_OF(32), &of_32_bits),  \
        REDUCE_KERNEL(id, INTS_OF(64), &of_64_bits)

static const cpu_kernel kernels[] = {
    FOR_EVERY_DTYPE(MAX),
    FOR_EVERY_DTYPE(MIN),
    FOR_EVERY_DTYPE(ARGMAX),
    FOR_EVERY_DTYPE(ARGMIN),
    REDUCE_KERNEL(ANY, TN_DTYPES_ORDERED, &of_truths),
    REDUCE_KERNEL(ALL, TN_DTYPES_ORDERED, &of_truths),
};
CPU_KERNEL_GROUP(reduce_extreme, kernels)
