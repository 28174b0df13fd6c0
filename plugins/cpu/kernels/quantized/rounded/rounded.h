/* linear at `relaxed`. Each granule of x is rounded to bytes with a scale of its own, so that its
 * sum with a granule of the weight is one of integers. The weight is read where it lies. */
#ifndef CPU_ROUNDED_H
#define CPU_ROUNDED_H

#include "byte_sums.h"

#ifdef CPU_HAS_QUADS

typedef struct rounded_product {
    const tn_call *call;
    const quantized *weight;
    const char *bias;
    byte_method method;
    int64_t granule, granules; /* its elements, and how many a row has */
} rounded_product;

/* A granule of x. Its bytes come after it, with zeros beyond the end of the row. Each eight are in
 * the order in which a code_pair has those of the weight. */
typedef struct rounded_granule {
    float scale;
    float sum;     /* of its elements as they were rounded */
    int32_t start; /* of a lane's sum over all of it */
} rounded_granule;

static inline int64_t rounded_granule_bytes(int64_t granule)
{
    return (int64_t)sizeof(rounded_granule) + granule;
}

/* Rounds a row of x into granules that are `stride` bytes apart. */
#define round_row CPU_PER_ISA(round_row)
void round_row(char *to, int64_t stride, const rounded_product *p, int64_t row);

/* For very few rows: a dot product with each row of the weight. */
#define multiply_rounded_dots CPU_PER_ISA(multiply_rounded_dots)
tn_status multiply_rounded_dots(const rounded_product *p);

/* For more: tiles of x cross panels of the weight. */
#define multiply_rounded_tiles CPU_PER_ISA(multiply_rounded_tiles)
tn_status multiply_rounded_tiles(const rounded_product *p);

#endif
#endif
