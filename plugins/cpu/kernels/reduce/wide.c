/* Products, and the sums of ints: simple folds in 64 bits. Ints wrap, so their sign is no matter.
 */
#include "kernels/types.h"
#include "reduce.h"

#define NAME sum
#define T u64
#define COMBINE(a, b) ((a) + (b))
#include "fold_template.h"

#define NAME product
#define T u64
#define COMBINE(a, b) ((a) * (b))
#include "fold_template.h"

#define NAME real_product
#define T f64
#define COMBINE(a, b) ((a) * (b))
#include "fold_template.h"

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
