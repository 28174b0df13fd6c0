/* A batch of products, as matmul and linear hand it to a method. */
#ifndef CPU_BATCH_H
#define CPU_BATCH_H

#include "span.h"

typedef struct product_batch {
    product p; /* the first; the results of all are dense and follow each other */
    int64_t count, a_stride, b_stride;
    const char *bias;   /* NULL, or as a blocked_product's column_bias */
    const char *packed; /* NULL, or the panels of the one b that all have: see packed.h */
} product_batch;

static inline product batch_member(const product_batch *batch, int64_t index)
{
    product p = batch->p;
    const int64_t size = cpu_dtype_size(p.dtype);
    p.a.data = (const char *)p.a.data + index * batch->a_stride * size;
    p.b.data = (const char *)p.b.data + index * batch->b_stride * cpu_dtype_size(dtype_of_b(&p));
    p.c = (char *)p.c + index * p.m * p.n * size;
    return p;
}

/* For one row each, and a b that gemv takes. */
#define multiply_one_row CPU_PER_ISA(multiply_one_row)
tn_status multiply_one_row(const tn_call *call, const product_batch *batch);

/* For one product with a `b_dtype`, of so few rows that panels would not pay. */
#define half_dots_take CPU_PER_ISA(half_dots_take)
#define multiply_half_dots CPU_PER_ISA(multiply_half_dots)
bool half_dots_take(const product *p);
void multiply_half_dots(const tn_call *call, const product_batch *batch);

#endif
