/* Attention, as its two methods see it.
 *
 * The heads that share keys and values are one *group*, numbered across the batch. A group's
 * queries are numbered by position first, so that neighbours see nearly the same keys. */
#ifndef CPU_ATTENTION_H
#define CPU_ATTENTION_H

#include "kernels/product/span.h"

typedef struct attention {
    const tn_operand *q, *k, *v, *out;
    const tn_operand *lengths, *mask; /* either may be NULL */
    tn_dtype dtype;                   /* of q and the result; beside f32, k and v may hold halves */
    int64_t groups, queries;          /* in all, and per group */
    int64_t keys;                     /* the most that any query sees, but at least 1 */
    int64_t key_size, value_size;
    double scale;
    bool causal;
} attention;

typedef struct query {
    const char *q, *mask;
    char *out;
    int64_t visible; /* it sees the keys before this one */
} query;

#define attention_query CPU_PER_ISA(attention_query)
query attention_query(const attention *job, int64_t group, int64_t index);

/* A group's part of job->k or job->v, one key to a row. */
#define attention_group CPU_PER_ISA(attention_group)
matrix attention_group(const tn_operand *x, int64_t group);

/* A query's mask for `count` keys from `first` on, as sums. A bool is 0 or minus infinity. */
#define attention_mask CPU_PER_ISA(attention_mask)
void attention_mask(char *to, const attention *job, const query *of, int64_t first, int64_t count);

/* With one query to a vector lane. */
#define attend_by_panels CPU_PER_ISA(attend_by_panels)
tn_status attend_by_panels(const tn_call *call, const attention *job);

/* One query at a time, for keys and values that gemv takes. */
#define attend_by_rows CPU_PER_ISA(attend_by_rows)
tn_status attend_by_rows(const tn_call *call, const attention *job);

#endif
