/* Products that are done before another method would have packed its first panel. */
#ifndef CPU_TINY_H
#define CPU_TINY_H

#include "batch.h"

enum { TINY_SIZE = 4 };

static inline bool is_tiny(const product *p)
{
    return p->m <= TINY_SIZE && p->n <= TINY_SIZE && p->k <= TINY_SIZE &&
           (p->dtype == TN_F32 || p->dtype == TN_F64);
}

#define multiply_tiny CPU_PER_ISA(multiply_tiny)
void multiply_tiny(const tn_call *call, const product_batch *batch);

#endif
