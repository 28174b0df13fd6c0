/* Attention with windows, caches and capped scores, for the ops that differ in how they ask for it.
 */
#ifndef ONNX_OPS_SEQUENCE_ATTEND_H
#define ONNX_OPS_SEQUENCE_ATTEND_H

#include "ops/mapping.h"

/* The first query has the place `past` among the keys. With `key_counts`, the last query has that
 * of the last key which counts. A `right` of 0 makes it causal. */
typedef struct attention {
    node_call *call;
    const tn_tensor *q, *k, *v;  /* [batch, heads, length, size] */
    const tn_tensor *mask;       /* with a column for each key, or TN_NO_TENSOR */
    const tn_tensor *key_counts; /* i64 [batch], or NULL */
    int64_t queries, keys, past;
    int64_t left, right; /* how far from its own place a query may look, or -1 for any distance */
    double scale, softcap;
} attention;

/* Whether the three are [batch, heads, length, size], and fit together. */
tn_status check_heads(const tn_tensor *q, const tn_tensor *k, const tn_tensor *v);

/* Gives [batch, heads, queries, size]. A query that sees no key gives zeros. */
tn_tensor *attend(const attention *a);

/* In the order of the values of qk_matmul_output_mode. */
enum { RAW_SCORES, CAPPED_SCORES, MASKED_SCORES, WEIGHTS, STAGES };

/* The same in `dtype`, one step after another, which leaves the scores of each stage. */
tn_tensor *attend_by_steps(const attention *a, tn_dtype dtype, const tn_tensor *stages[STAGES]);

/* The product of [batch, heads, rows, inner] and [batch, fewer heads, inner, columns]. */
tn_tensor *grouped_product(const tn_tensor *a, const tn_tensor *b);

#endif
