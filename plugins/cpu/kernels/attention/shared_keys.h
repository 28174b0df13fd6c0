/* The two products of attention for a few queries that share keys and values. Each vector of those
 * is read and widened once. */
#ifndef CPU_SHARED_KEYS_H
#define CPU_SHARED_KEYS_H

#include "kernels/product/span.h"

enum { SHARED_QUERIES = 4 };

/* Each query has a vector of `size`, which is itself or its result, and a row of scores. Both are
 * f32, with room for a vector more, and are so many bytes from the next query's. */
typedef struct shared_rows {
    int64_t queries, keys, size;
    char *vectors;
    int64_t vectors_apart;
    char *scores;
    int64_t scores_apart;
} shared_rows;

/* Whether these keys or values have the dense rows of whole vectors that the functions need. */
static inline bool shared_rows_take(const tn_operand *x)
{
    return x->dtype != TN_F64 && x->strides[3] == 1 && x->dims[3] % 16 == 0;
}

/* Stores the product of each query with each row of k. */
#define shared_scores CPU_PER_ISA(shared_scores)
void shared_scores(const shared_rows *s, matrix k, tn_dtype dtype);

/* Adds each row of v, times each query's score for it, to that query's vector. */
#define shared_values CPU_PER_ISA(shared_values)
void shared_values(const shared_rows *s, matrix v, tn_dtype dtype);

#endif
