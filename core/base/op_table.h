/* The op table, as data. */
#ifndef CORE_OP_TABLE_H
#define CORE_OP_TABLE_H

#include <tenon/op.h>

typedef struct op_traits {
    const char *name;
    tn_op_family family;
    tn_dtype_set dtypes;
    const char *inputs, *attributes;
} op_traits;

extern const op_traits op_table[TN_OP_COUNT];

static inline bool op_is_known(tn_op op)
{
    return op != TN_OP_NONE && (uint32_t)op < TN_OP_COUNT;
}

/* How many inputs the op's row asks for. */
typedef struct op_arity {
    int32_t min, max;
} op_arity;

op_arity op_arity_of(tn_op op);

/* Whether a plugin may offer a kernel for it. The core does the others itself. */
bool op_takes_kernel(tn_op op);

#endif
