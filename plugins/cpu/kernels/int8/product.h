/* Products of bytes, less their zero points, into i32. */
#ifndef CPU_INT8_PRODUCT_H
#define CPU_INT8_PRODUCT_H

#include "kernels/scratch.h"

/* The rows of a, or the columns of b. Each is a line of k terms, with a zero point of its own. */
typedef struct byte_lines {
    const uint8_t *data;
    int64_t line_stride, term_stride;
    const uint8_t *zeros; /* NULL for 0 */
    int64_t zero_stride;
    bool is_signed;
} byte_lines;

/* Some terms of some columns of b. */
typedef struct byte_block {
    int64_t term, terms, column, columns;
} byte_block;

typedef struct int8_product {
    int64_t m, n, k;
    byte_lines a, b;
    /* Optional, for a b that is no matrix in memory. It writes a block as rows `pitch` apart. */
    void (*gather)(const struct int8_product *self, byte_block block, uint8_t *to, int64_t pitch);
    const void *source;      /* for `gather` */
    const int8_t *packed;    /* NULL, or all of b as panels: see int8_attach_panels */
    const int32_t *row_bias; /* may be NULL */
    int32_t *c;              /* dense */
} int8_product;

/* Products of equal sizes. */
typedef struct int8_batch {
    int8_product first;
    int64_t count;
    /* Turns a copy of the first into product number `index`. */
    void (*advance)(const tn_call *call, int64_t index, int8_product *member);
} int8_batch;

#define int8_multiply CPU_PER_ISA(int8_multiply)
tn_status int8_multiply(const tn_call *call, const int8_batch *batch);

/* Sets p->packed, if b is packed already or is worth packing now. b is the first matrix of `of`. */
#define int8_attach_panels CPU_PER_ISA(int8_attach_panels)
tn_status int8_attach_panels(const tn_call *call, const tn_operand *of, int8_product *p);

/* An optional operand's stride along an axis, which is 0 if it has one element there. */
static inline int64_t optional_stride(const tn_operand *x, int axis)
{
    return x && x->dims[axis] > 1 ? x->strides[axis] : 0;
}

static inline const void *optional_data(const tn_operand *x)
{
    return x ? tn_operand_data(x) : NULL;
}

#endif
