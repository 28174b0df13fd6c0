#include "ops/sequence/attend.h"

#include <math.h>

tn_status check_heads(const tn_tensor *q, const tn_tensor *k, const tn_tensor *v)
{
    TRY(q && k && v ? TN_OK : failed());
    tn_shape asked = tn_tensor_shape(q), keys = tn_tensor_shape(k), values = tn_tensor_shape(v);
    if (tn_tensor_kind(q) != TN_KIND_FLOAT || asked.rank != 4 || keys.rank != 4 ||
        values.rank != 4) {
        return misfit("Q, K and V must be floats, each with a batch, heads, a length and a size");
    }
    if (keys.dims[1] < 1 || asked.dims[1] % keys.dims[1] != 0 || keys.dims[0] != asked.dims[0] ||
        keys.dims[3] != asked.dims[3] || values.dims[0] != keys.dims[0] ||
        values.dims[1] != keys.dims[1] || values.dims[2] != keys.dims[2]) {
        return misfit("Q and K must agree in batch and head size, K and V in all but head size, "
                      "and the heads of K must divide those of Q");
    }
    return TN_OK;
}

/* Narrows a mask of either kind to where `allowed` is true. */
static const tn_tensor *narrowed_mask(const attention *a, const tn_tensor *mask,
                                      const tn_tensor *allowed)
{
    if (mask == TN_NO_TENSOR) {
        return allowed;
    }
    if (tn_tensor_dtype(mask) == TN_BOOL) {
        return tn_and(mask, allowed);
    }
    return tn_where(allowed, mask,
                    filled(a->call, TN_SHAPE_SCALAR, TN_FLOAT(-INFINITY), tn_tensor_dtype(mask)));
}

/* The mask, with the keys hidden that are more than `left` before a query or `right` after it. */
static const tn_tensor *windowed_mask(const attention *a, int64_t left, int64_t right)
{
    const tn_tensor *mask = a->mask;
    if (left < 0 && right < 0) {
        return mask;
    }
    tn_tensor *keys = counting(a->call, a->keys, TN_I64);
    tn_tensor *places = along_axis(counting(a->call, a->queries, TN_I64), 2, 0);
    places =
        a->key_counts
            ? tn_add(places, tn_sub_scalar(along_axis(a->key_counts, 4, 0), TN_INT(a->queries)))
            : tn_add_scalar(places, TN_INT(a->past));
    int64_t farthest = INT64_MAX / 2;
    if (left >= 0) {
        tn_tensor *first = tn_sub_scalar(places, TN_INT(left < farthest ? left : farthest));
        mask = narrowed_mask(a, mask, tn_ge(keys, first));
    }
    if (right >= 0) {
        tn_tensor *last = tn_add_scalar(places, TN_INT(right < farthest ? right : farthest));
        mask = narrowed_mask(a, mask, tn_le(keys, last));
    }
    return mask;
}

/* Tenon's `causal` is aligned to the last key, so the keys that no query sees are cut off. */
static tn_tensor *by_attention_op(const attention *a)
{
    bool causal = a->right == 0 && (a->key_counts || a->queries <= a->keys - a->past);
    const tn_tensor *k = a->k, *v = as_dtype(a->v, tn_tensor_dtype(a->q));
    const tn_tensor *mask = windowed_mask(a, a->left, causal ? -1 : a->right);
    if (a->key_counts) {
        return tn_attention_up_to(a->q, k, v, a->key_counts, mask, TN_FLOAT(a->scale), causal);
    }
    int64_t seen = causal ? a->past + a->queries : a->keys;
    if (seen < a->keys) {
        k = tn_slice(k, 2, 0, seen, 1);
        v = tn_slice(v, 2, 0, seen, 1);
        mask = mask != TN_NO_TENSOR && rank_of(mask) > 0 ? tn_slice(mask, -1, 0, seen, 1) : mask;
    }
    return tn_attention(a->q, k, v, mask, TN_FLOAT(a->scale), causal);
}

tn_tensor *grouped_product(const tn_tensor *a, const tn_tensor *b)
{
    if (!a || !b) {
        return NULL;
    }
    tn_shape shape = tn_tensor_shape(a);
    int64_t groups = tn_tensor_dim(b, 1), rows = dims_product(shape, 1, 3) / groups;
    tn_tensor *y =
        tn_matmul(tn_reshape(a, TN_SHAPE(shape.dims[0], groups, rows, shape.dims[3])), b);
    shape.dims[3] = tn_tensor_dim(b, 3);
    return tn_reshape(y, shape);
}

tn_tensor *attend_by_steps(const attention *a, tn_dtype dtype, const tn_tensor *stages[STAGES])
{
    node_call *call = a->call;
    tn_tensor *scores = grouped_product(tn_mul_scalar(as_dtype(a->q, dtype), TN_FLOAT(a->scale)),
                                        tn_transpose(as_dtype(a->k, dtype), 2, 3));
    stages[RAW_SCORES] = scores;
    if (a->softcap > 0) {
        tn_scalar cap = TN_FLOAT(a->softcap);
        scores = tn_mul_scalar(tn_tanh(tn_div_scalar(scores, cap)), cap);
    }
    stages[CAPPED_SCORES] = scores;
    const tn_tensor *mask = windowed_mask(a, a->left, a->right);
    if (a->key_counts) {
        tn_tensor *real = tn_lt(counting(call, a->keys, TN_I64), along_axis(a->key_counts, 4, 0));
        mask = narrowed_mask(a, mask, real);
    }
    tn_tensor *zero = filled(call, TN_SHAPE_SCALAR, TN_FLOAT(0), dtype);
    if (mask != TN_NO_TENSOR) {
        tn_tensor *hidden = filled(call, TN_SHAPE_SCALAR, TN_FLOAT(-INFINITY), dtype);
        scores = tn_tensor_dtype(mask) == TN_BOOL ? tn_where(mask, scores, hidden)
                                                  : tn_add(scores, as_dtype(mask, dtype));
    }
    stages[MASKED_SCORES] = scores;
    tn_tensor *blind = tn_all(tn_eq_scalar(scores, TN_FLOAT(-INFINITY)), TN_AXES(-1), true);
    stages[WEIGHTS] = tn_where(blind, zero, tn_softmax(scores, -1));
    return grouped_product(stages[WEIGHTS], as_dtype(a->v, dtype));
}

tn_tensor *attend(const attention *a)
{
    if (!(a->softcap > 0)) {
        return by_attention_op(a);
    }
    const tn_tensor *stages[STAGES];
    tn_dtype dtype = tn_tensor_dtype(a->q);
    return as_dtype(attend_by_steps(a, dtype == TN_F64 ? TN_F64 : TN_F32, stages), dtype);
}
