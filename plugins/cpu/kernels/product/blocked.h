/* A product on one thread, in blocks that fit the caches, for any numeric dtype and any strides.
 *
 * It serves what BLAS cannot (halves, ints, odd strides, a `b` that exists only block by block),
 * and products so small that BLAS's packing would cost more than it saves. */
#ifndef CPU_BLOCKED_H
#define CPU_BLOCKED_H

#include "tile.h"

/* Writes rows [k, k + depth) and columns [column, column + columns) of b as panels_pack does, but
 * with anything after the last column. It may spill one row past the last panel. */
typedef void (*panel_source)(const void *context, char *to, int64_t k, int64_t depth,
                             int64_t column, int64_t columns);

typedef struct blocked_product {
    product p;
    /* At most one of them. Each is dense sums, and may be read for a panel's width past its end. */
    const char *column_bias, *row_bias;
    panel_source source; /* if set, it stands in for p.b */
    const void *context;
    const char *packed;  /* and so do these panels, which packed.h describes */
    const tn_call *call; /* whose epilogue gets each block of c; may be NULL */
    bool in_bf16;        /* whether floats are rounded to that, for the tile of bf16_tile.h */
} blocked_product;

/* An input of the call as such a bias, in scratch memory; NULL if it is absent. */
#define bias_widen CPU_PER_ISA(bias_widen)
tn_status bias_widen(const tn_call *call, int32_t number, const char **bias);

/* The scratch that a product of at most these sizes needs: a multiple of 64 bytes. */
#define blocked_scratch_bytes CPU_PER_ISA(blocked_scratch_bytes)
int64_t blocked_scratch_bytes(tn_dtype dtype, int64_t m, int64_t n, int64_t k);

#define blocked_multiply CPU_PER_ISA(blocked_multiply)
void blocked_multiply(const blocked_product *job, char *scratch);

#endif
