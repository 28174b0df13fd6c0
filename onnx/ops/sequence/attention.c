/* The op Attention. */
#include "ops/checks.h"
#include "ops/sequence/attend.h"
#include "ops/sequence/heads.h"

#include <math.h>

enum { Q, K, V, MASK, PAST_K, PAST_V, KEY_COUNTS };
enum { Y, PRESENT_K, PRESENT_V, SCORES };

static tn_status read_operands(node_call *call, attention *a)
{
    const tn_tensor *q = input(call, Q), *k = input(call, K), *v = input(call, V);
    if (rank_of(q) == 3) {
        int64_t shared_heads = int_attribute(call, "kv_num_heads", 0);
        TRY((q = split_heads(q, "Q", int_attribute(call, "q_num_heads", 0))) ? TN_OK : failed());
        TRY((k = split_heads(k, "K", shared_heads)) ? TN_OK : failed());
        TRY((v = split_heads(v, "V", shared_heads)) ? TN_OK : failed());
    }
    TRY(check_heads(q, k, v));
    tn_shape asked = tn_tensor_shape(q), keys = tn_tensor_shape(k), values = tn_tensor_shape(v);
    if (has_input(call, PAST_K) != has_input(call, PAST_V) ||
        (has_input(call, PAST_K) && has_input(call, KEY_COUNTS))) {
        return misfit("past_key and past_value go together, and not with nonpad_kv_seqlen");
    }
    if (has_input(call, PAST_K)) {
        TRY(expect_rank(call, PAST_K, "past_key", 4));
        a->past = keys.dims[2] = values.dims[2] = input_shape(call, PAST_K).dims[2];
        TRY(expect_shape(call, PAST_K, "past_key", keys));
        TRY(expect_shape(call, PAST_V, "past_value", values));
        k = tn_concat((const tn_tensor *[]){input(call, PAST_K), k}, 2, 2);
        v = tn_concat((const tn_tensor *[]){input(call, PAST_V), v}, 2, 2);
    }
    a->q = q, a->k = k, a->v = v;
    a->queries = asked.dims[2];
    a->keys = tn_tensor_dim(k, 2);
    a->scale = float_attribute(call, "scale", 1 / sqrt(fmax((double)asked.dims[3], 1)));
    return k && v ? TN_OK : failed();
}

static tn_shape scores_shape(const attention *a)
{
    return TN_SHAPE(tn_tensor_dim(a->q, 0), tn_tensor_dim(a->q, 1), a->queries, a->keys);
}

/* From opset 24 on, a mask with too few columns hides the other keys. */
static tn_status read_mask(attention *a)
{
    a->mask = optional_input(a->call, MASK);
    if (a->mask == TN_NO_TENSOR) {
        return TN_OK;
    }
    bool is_bool = input_type(a->call, MASK) == ONNX_BOOL;
    const tn_tensor *mask = is_bool ? a->mask : as_dtype(a->mask, tn_tensor_dtype(a->q));
    int32_t rank = rank_of(mask);
    int64_t columns = rank > 0 ? tn_tensor_dim(mask, -1) : 1;
    if (rank > 0 && columns < a->keys && (columns != 1 || call_opset(a->call) >= 24)) {
        tn_list before = {.count = rank}, after = {.count = rank};
        after.values[rank - 1] = a->keys - columns;
        mask = tn_pad(mask, before, after, is_bool ? TN_FALSE : TN_FLOAT(-INFINITY));
    }
    if (!tn_broadcast_to(mask, scores_shape(a))) {
        blame("input", "attn_mask");
        return failed();
    }
    a->mask = mask;
    return TN_OK;
}

static tn_status read_attention(node_call *call, attention *a)
{
    *a = (attention){
        .call = call,
        .left = int_attribute(call, "left_window_size", -1),
        .right = int_attribute(call, "right_window_size", -1),
        .softcap = float_attribute(call, "softcap", 0),
    };
    int64_t mode = int_attribute(call, "qk_matmul_output_mode", RAW_SCORES);
    if (a->left < -1 || a->right < -1 || mode < RAW_SCORES || mode > WEIGHTS) {
        return misfit("a window's size must be -1 or more, and qk_matmul_output_mode from 0 to 3");
    }
    a->right = int_attribute(call, "is_causal", 0) ? 0 : a->right;
    TRY(read_operands(call, a));
    if (has_input(call, KEY_COUNTS)) {
        TRY(expect_shape(call, KEY_COUNTS, "nonpad_kv_seqlen", TN_SHAPE(tn_tensor_dim(a->q, 0))));
        a->key_counts = bounded_input(call, KEY_COUNTS, "nonpad_kv_seqlen", a->keys);
        TRY(a->key_counts ? TN_OK : failed());
    }
    return read_mask(a);
}

static tn_status map_attention(node_call *call)
{
    attention a;
    TRY(read_attention(call, &a));
    tn_dtype dtype = tn_tensor_dtype(a.q);
    bool in_f64 = dtype == TN_F64 || int_attribute(call, "softmax_precision", 0) == ONNX_F64;
    tn_tensor *y = NULL;
    if (has_output(call, SCORES) || (in_f64 && dtype != TN_F64)) {
        const tn_tensor *stages[STAGES];
        y = as_dtype(attend_by_steps(&a, in_f64 ? TN_F64 : TN_F32, stages), dtype);
        if (has_output(call, SCORES)) {
            int64_t mode = int_attribute(call, "qk_matmul_output_mode", RAW_SCORES);
            TRY(give(call, SCORES, as_dtype(stages[mode], dtype)));
        }
    } else {
        y = attend(&a);
    }
    TRY(give(call, Y, input_shape(call, Q).rank == 3 ? merge_heads(y) : y));
    TRY(give(call, PRESENT_K, a.k));
    return give(call, PRESENT_V, a.v);
}

const op_mapping attention_mappings[] = {
    {"Attention", map_attention, INPUTS(3, 7), OUTPUTS(4),
     ATTRIBUTES(INT("is_causal"), INT("q_num_heads"), INT("kv_num_heads"), FLOAT("scale"),
                FLOAT("softcap"), TYPE("softmax_precision"), INT("qk_matmul_output_mode"),
                INT("left_window_size"), INT("right_window_size"))},
    {0},
};
