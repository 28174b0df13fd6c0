/* Float arithmetic between dense rows and one value for each row, as in `x - max(x)` or a bias for
 * each channel. The value stays in a register, where the driver would spread it over a tile. */
#ifndef CPU_MAP_COLUMNS_H
#define CPU_MAP_COLUMNS_H

#include "kernels/copy/walk.h"
#include "kernels/product/sums.h"

/* The operand of the walk that is such a column, 1 or 2, or else 0. */
static inline int32_t column_operand(const tn_call *call, const cpu_walk *walk)
{
    const tn_op op = call->op;
    const tn_dtype dtype = call->outputs[0]->dtype;
    if ((op != TN_OP_ADD && op != TN_OP_SUB && op != TN_OP_MUL && op != TN_OP_DIV) ||
        (dtype != TN_F32 && dtype != TN_F64) || walk->columns < 2 * VF32_LANES) {
        return 0;
    }
    const int32_t column = walk->column_strides[1] == 0 ? 1 : 2;
    return walk->column_strides[column] == 0 && walk->column_strides[3 - column] == 1 ? column : 0;
}

CPU_INLINE vf32 combine_vectors(tn_op op, tn_dtype sum, bool value_first, vf32 x, vf32 value)
{
    const vf32 a = value_first ? value : x, b = value_first ? x : value;
    return op == TN_OP_ADD   ? sums_add(sum, a, b)
           : op == TN_OP_SUB ? sums_sub(sum, a, b)
           : op == TN_OP_MUL ? sums_mul(sum, a, b)
                             : sums_div(sum, a, b);
}

/* A row's first and last vector overlap the others, which are stored where a vector is aligned. */
CPU_INLINE void combine_row(tn_op op, tn_dtype sum, bool value_first, char *to, const char *from,
                            int64_t bytes, vf32 value)
{
    const int64_t last = bytes - VECTOR_BYTES;
    vf32_store((float *)to, combine_vectors(op, sum, value_first, sums_load(sum, from), value));
    for (int64_t at = VECTOR_BYTES - (int64_t)((uintptr_t)to % VECTOR_BYTES); at < last;
         at += VECTOR_BYTES) {
        vf32_store((float *)(to + at),
                   combine_vectors(op, sum, value_first, sums_load(sum, from + at), value));
    }
    vf32_store((float *)(to + last),
               combine_vectors(op, sum, value_first, sums_load(sum, from + last), value));
}

CPU_INLINE void combine_rows(tn_op op, tn_dtype sum, const cpu_walk *walk, const cpu_patch *patch,
                             int32_t column)
{
    const int64_t size = sum_size(sum), bytes = patch->columns * size;
    for (int64_t row = 0; row < patch->rows; row++) {
        char *to = patch->data[0] + row * walk->row_strides[0] * size;
        const char *from = patch->data[3 - column] + row * walk->row_strides[3 - column] * size;
        const vf32 value =
            sums_broadcast(sum, patch->data[column] + row * walk->row_strides[column] * size);
        if (bytes < VECTOR_BYTES) { /* the end of a long row */
            const vf32 some = sums_load_first(sum, from, patch->columns);
            vf32_store_first((float *)to, bytes / 4,
                             combine_vectors(op, sum, column == 1, some, value));
        } else if (column == 1) {
            combine_row(op, sum, true, to, from, bytes, value);
        } else {
            combine_row(op, sum, false, to, from, bytes, value);
        }
    }
}

CPU_INLINE void combine_rows_of(tn_op op, tn_dtype sum, const cpu_walk *walk,
                                const cpu_patch *patch, int32_t column)
{
    if (op == TN_OP_ADD) {
        combine_rows(TN_OP_ADD, sum, walk, patch, column);
    } else if (op == TN_OP_SUB) {
        combine_rows(TN_OP_SUB, sum, walk, patch, column);
    } else if (op == TN_OP_MUL) {
        combine_rows(TN_OP_MUL, sum, walk, patch, column);
    } else {
        combine_rows(TN_OP_DIV, sum, walk, patch, column);
    }
}

static CPU_NOINLINE void map_column_patch(const tn_call *call, const cpu_walk *walk,
                                          const cpu_patch *patch, int32_t column)
{
    if (call->outputs[0]->dtype == TN_F32) {
        combine_rows_of(call->op, TN_F32, walk, patch, column);
    } else {
        combine_rows_of(call->op, TN_F64, walk, patch, column);
    }
}

#endif
