/* Products, and the sums of ints: simple folds in 64 bits. Ints wrap, so their sign is no matter.
 */
#include "kernels/types.h"
#include "reduce.h"

/* Defines NAME_along, NAME_across and NAME_merge. */
#define FOLD(name, type, sign)                                                                     \
    static void name##_along(const reduce_state *state, const reduce_block *block)                 \
    {                                                                                              \
        for (int64_t lane = 0; lane < block->lanes; lane++) {                                      \
            const type *x = (const type *)block->data + lane * block->pitch;                       \
            type value = ((type *)state->values)[lane];                                            \
            for (int64_t step = 0; step < block->steps; step++) {                                  \
                value = value sign x[step];                                                        \
            }                                                                                      \
            ((type *)state->values)[lane] = value;                                                 \
        }                                                                                          \
    }                                                                                              \
    static void name##_row(void *restrict values, const type *x, int64_t lanes)                    \
    {                                                                                              \
        for (int64_t lane = 0; lane < lanes; lane++) {                                             \
            ((type *)values)[lane] = ((type *)values)[lane] sign x[lane];                          \
        }                                                                                          \
    }                                                                                              \
    static void name##_across(const reduce_state *state, const reduce_block *block)                \
    {                                                                                              \
        for (int64_t step = 0; step < block->steps; step++) {                                      \
            name##_row(state->values, (const type *)block->data + step * block->pitch,             \
                       block->lanes);                                                              \
        }                                                                                          \
    }                                                                                              \
    static void name##_merge(const reduce_state *state, const reduce_state *later,                 \
                             const reduce_block *block)                                            \
    {                                                                                              \
        name##_row(state->values, later->values, block->lanes);                                    \
    }

FOLD(sum, u64, +)
FOLD(product, u64, *)
FOLD(real_product, f64, *)

#define REDUCER(name, dtype, bits)                                                                 \
    (&(const cpu_reducer){.input = (dtype),                                                        \
                          .identity = (bits),                                                      \
                          .along = name##_along,                                                   \
                          .across = name##_across,                                                 \
                          .merge = name##_merge})

#define DTYPES_TO_I64 (TN_DTYPES_SIGNED | TN_DTYPE_BIT(TN_BOOL))

static const cpu_kernel kernels[] = {
    REDUCE_KERNEL(SUM, DTYPES_TO_I64, REDUCER(sum, TN_I64, 0)),
    REDUCE_KERNEL(SUM, TN_DTYPES_UNSIGNED, REDUCER(sum, TN_U64, 0)),
    REDUCE_KERNEL(PROD, DTYPES_TO_I64, REDUCER(product, TN_I64, 1)),
    REDUCE_KERNEL(PROD, TN_DTYPES_UNSIGNED, REDUCER(product, TN_U64, 1)),
    REDUCE_KERNEL(PROD, TN_DTYPES_FLOAT, REDUCER(real_product, TN_F64, F64_ONE)),
};
CPU_KERNEL_GROUP(reduce_wide, kernels)
