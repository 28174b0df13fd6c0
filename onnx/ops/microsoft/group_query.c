/* GroupQueryAttention, whose cache may be longer than the keys that it holds. */
#include "ops/checks.h"
#include "ops/sequence/attend.h"
#include "ops/sequence/heads.h"
#include "ops/sequence/rotary.h"

#include <math.h>

enum { Y, PRESENT_K, PRESENT_V };
enum {
    Q,
    K,
    V,
    CACHED_K,
    CACHED_V,
    LAST_KEYS,
    TOTAL_LENGTH,
    COSINES,
    SINES,
    POSITIONS,
    SCORE_BIAS,
    LACKING_INPUTS
};

/* Without K and V, the heads of all three lie side by side in Q. */
static tn_status read_grouped_operands(node_call *call, attention *a)
{
    int64_t heads = int_attribute(call, "num_heads", 0);
    int64_t shared = int_attribute(call, "kv_num_heads", 0);
    if (heads < 1 || heads > INT32_MAX || shared < 1 || heads % shared != 0) {
        return misfit("kv_num_heads must divide num_heads");
    }
    if (has_input(call, K)) {
        a->q = split_heads(input(call, Q), "query", heads);
        a->k = split_heads(input(call, K), "key", shared);
        a->v = split_heads(input(call, V), "value", shared);
    } else {
        tn_tensor *all = split_heads(input(call, Q), "query", heads + 2 * shared);
        a->q = tn_slice(all, 1, 0, heads, 1);
        a->k = tn_slice(all, 1, heads, heads + shared, 1);
        a->v = tn_slice(all, 1, heads + shared, INT64_MAX, 1);
    }
    TRY(a->q && a->k && a->v ? TN_OK : failed());
    tn_shape shape = tn_tensor_shape(a->q);
    a->queries = shape.dims[2];
    a->scale = float_attribute(call, "scale", 0);
    a->scale = a->scale != 0 ? a->scale : 1 / sqrt((double)shape.dims[3]);
    shape.dims[1] = shared;
    TRY(tn_tensor_check_shape(a->k, shape));
    TRY(tn_tensor_check_shape(a->v, shape));
    TRY(expect_rank(call, CACHED_K, "past_key", 4));
    a->past = shape.dims[2] = has_input(call, CACHED_K) ? input_shape(call, CACHED_K).dims[2] : 0;
    TRY(expect_shape(call, CACHED_K, "past_key", shape));
    return expect_shape(call, CACHED_V, "past_value", shape);
}

/* The cache of this input, lengthened to all the keys, with `fresh` at `places` [batch, length]. */
static tn_tensor *updated_cache(const attention *a, int32_t index, const tn_tensor *fresh,
                                const tn_tensor *places)
{
    tn_shape shape = tn_tensor_shape(fresh), whole = shape;
    whole.dims[2] = a->keys;
    tn_tensor *cache = has_input(a->call, index)
                           ? tn_pad(input(a->call, index), TN_LIST(0, 0, 0, 0),
                                    TN_LIST(0, 0, a->keys - a->past, 0), TN_FLOAT(0))
                           : filled(a->call, whole, TN_FLOAT(0), tn_tensor_dtype(fresh));
    return tn_scatter(cache, tn_broadcast_to(tn_unsqueeze(places, TN_AXES(1, 3)), shape), fresh, 2,
                      false);
}

/* It has a column for each key in use, and the cache may be longer. */
static tn_status read_score_bias(attention *a)
{
    int64_t total = 0;
    TRY(read_int(a->call, TOTAL_LENGTH, &total));
    TRY(expect_rank(a->call, SCORE_BIAS, "attention_bias", 4));
    tn_shape given = input_shape(a->call, SCORE_BIAS);
    TRY(expect_shape(a->call, SCORE_BIAS, "attention_bias",
                     TN_SHAPE(given.dims[0], given.dims[1], a->queries, total)));
    a->mask = tn_pad(input(a->call, SCORE_BIAS), TN_LIST(0, 0, 0, 0),
                     TN_LIST(0, 0, 0, a->keys - total), TN_FLOAT(0));
    tn_shape scores = tn_tensor_shape(a->q);
    scores.dims[3] = a->keys;
    return tn_broadcast_to(a->mask, scores) ? TN_OK : failed();
}

static tn_status map_group_query_attention(node_call *call)
{
    int64_t window = int_attribute(call, "local_window_size", -1);
    attention a = {.call = call,
                   .mask = TN_NO_TENSOR,
                   .left = window > 0 ? window - 1 : -1,
                   .softcap = float_attribute(call, "softcap", 0)};
    TRY(read_grouped_operands(call, &a));
    TRY(read_int(call, TOTAL_LENGTH, &a.keys));
    if (a.keys < a.queries || a.keys < 1) {
        return misfit("total_sequence_length is %" PRId64 ", but there are %" PRId64 " queries",
                      a.keys, a.queries);
    }
    tn_tensor *last = bounded_input(call, LAST_KEYS, "seqlens_k", a.keys - 1);
    a.keys = a.keys > a.past ? a.keys : a.past;
    /* A first prompt may be padded at its end, and then has fewer keys than queries. */
    last = tn_reshape(last, TN_SHAPE(tn_tensor_dim(a.q, 0)));
    a.key_counts = tn_maximum_scalar(tn_add_scalar(last, TN_INT(1)), TN_INT(a.queries));
    tn_tensor *starts = tn_sub_scalar(along_axis(a.key_counts, 2, 0), TN_INT(a.queries));
    tn_tensor *places = tn_add(starts, counting(call, a.queries, TN_I64));
    if (places && int_attribute(call, "do_rotary", 0)) {
        const rotation by = {input(call, COSINES), input(call, SINES),
                             has_input(call, POSITIONS) ? input(call, POSITIONS) : places,
                             int_attribute(call, "rotary_interleaved", 0)};
        a.q = rotate_pairs(a.q, &by);
        a.k = rotate_pairs(a.k, &by);
    }
    TRY(places && a.q && a.k ? TN_OK : failed());
    a.k = updated_cache(&a, CACHED_K, a.k, places);
    a.v = updated_cache(&a, CACHED_V, a.v, places);
    TRY(has_input(call, SCORE_BIAS) ? read_score_bias(&a) : TN_OK);
    TRY(give(call, PRESENT_K, a.k));
    TRY(give(call, PRESENT_V, a.v));
    return give(call, Y, merge_heads(attend(&a)));
}

static const char *group_query_lack(const node_call *call)
{
    for (int32_t i = LACKING_INPUTS; i < input_count(call); i++) {
        if (has_input(call, i)) {
            return "an input after attention_bias";
        }
    }
    return int_attribute(call, "smooth_softmax", 0) == 1    ? "smooth_softmax"
           : int_attribute(call, "causal", 1) != 1          ? "causal other than 1"
           : int_attribute(call, "sliding_window_cache", 0) ? "sliding_window_cache"
           : int_attribute(call, "qk_output", 0)            ? "qk_output"
                                                            : NULL;
}

const op_mapping group_query_mappings[] = {
    {"com.microsoft.GroupQueryAttention", map_group_query_attention, INPUTS(1, ANY_COUNT),
     OUTPUTS(3),
     ATTRIBUTES(REQUIRED(INT, "num_heads"), REQUIRED(INT, "kv_num_heads"), FLOAT("scale"),
                FLOAT("softcap"), INT("local_window_size"), INT("do_rotary"),
                INT("rotary_interleaved"), INT("smooth_softmax"), INT("causal"), INT("qk_output"),
                INT("sliding_window_cache"), FLOAT("qk_norm_epsilon"),
                CHOICE("k_quant_type", "NONE"), CHOICE("v_quant_type", "NONE")),
     .lack = group_query_lack},
    {0},
};
