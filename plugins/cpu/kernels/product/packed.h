/* A constant b as panels, which are made once and which the core keeps for later calls.
 *
 * Each panel has all k rows of panel_columns columns, in b's own dtype, with zeros after the last
 * column. The panels follow each other, so a product reads them from end to end. */
#ifndef CPU_PACKED_H
#define CPU_PACKED_H

#include "batch.h"
#include "tile.h"

static inline int64_t packed_row_bytes(tn_dtype dtype)
{
    return panel_columns(dtype) * cpu_dtype_size(dtype);
}

/* The panels from `column` on, which is the first of one. NULL stays NULL. */
static inline const char *packed_from(const char *packed, const product *p, int64_t column)
{
    return packed ? packed + column * p->k * cpu_dtype_size(p->dtype) : NULL;
}

/* A b of less than 32 KiB stays in the first-level cache, and is packed in no time. */
static inline bool packed_is_too_small(const product *p)
{
    return p->k * p->n * cpu_dtype_size(p->dtype) < 32 << 10;
}

/* Sets batch->packed, if its b is packed already or is worth packing now. */
#define packed_attach CPU_PER_ISA(packed_attach)
tn_status packed_attach(const tn_call *call, product_batch *batch);

/* gemv_add for a b whose panels are `panel_bytes` apart. It sums in the order in which gemv_add
 * would on `original`, so it gives the same bits. y may be written for one panel past its end. */
#define packed_gemv_add CPU_PER_ISA(packed_gemv_add)
void packed_gemv_add(char *y, const char *x, const char *panels, int64_t panel_bytes,
                     matrix original, tn_dtype dtype, int64_t k, int64_t n);

#endif
