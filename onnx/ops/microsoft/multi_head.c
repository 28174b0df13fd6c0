/* Attention, QAttention and MultiHeadAttention, as ONNX Runtime's optimizer of transformers writes
 * them. Their masks lower a score by mask_filter_value, so a row that is all masked is no error. */
#include "ops/checks.h"
#include "ops/microsoft/codes.h"
#include "ops/sequence/attend.h"
#include "ops/sequence/heads.h"

#include <math.h>

enum { Q, K, V };

typedef struct heads {
    node_call *call;
    const tn_tensor *parts[3]; /* [batch, heads, length, size] */
    int64_t past;              /* how many of the keys are of earlier calls */
} heads;

/* The inputs that the ops have in different places. -1 is one that an op does not have. */
typedef struct score_inputs {
    int32_t mask, bias;
} score_inputs;

/* A mask of rank 1 has the end of each member's keys, and may go on with their starts. */
static tn_tensor *kept_keys(node_call *call, int32_t index, tn_shape scores)
{
    const tn_tensor *mask = input(call, index);
    tn_shape given = input_shape(call, index);
    int64_t batch = scores.dims[0], keys = scores.dims[3];
    if (given.rank == 1 && (given.dims[0] == batch || given.dims[0] == 2 * batch)) {
        tn_tensor *places = counting(call, keys, tn_tensor_dtype(mask));
        tn_tensor *kept = tn_lt(places, along_axis(tn_slice(mask, 0, 0, batch, 1), 4, 0));
        tn_tensor *starts = along_axis(tn_slice(mask, 0, batch, INT64_MAX, 1), 4, 0);
        return given.dims[0] == batch ? kept : tn_and(kept, tn_ge(places, starts));
    }
    if (given.rank != 2 && given.rank != 3) {
        (void)unsupported("a mask other than [batch], [2 * batch], [batch, keys] and "
                          "[batch, queries, keys]");
        return NULL;
    }
    tn_shape wanted =
        given.rank == 2 ? TN_SHAPE(batch, keys) : TN_SHAPE(batch, scores.dims[2], keys);
    if (expect_shape(call, index, "the mask", wanted) != TN_OK) {
        return NULL;
    }
    return tn_unsqueeze(tn_gt_scalar(mask, TN_INT(0)),
                        given.rank == 2 ? TN_AXES(1, 2) : TN_AXES(1));
}

/* What is added to the scores, or TN_NO_TENSOR. */
static const tn_tensor *score_offsets(node_call *call, score_inputs from, tn_shape scores,
                                      tn_dtype dtype)
{
    const tn_tensor *bias = from.bias < 0 ? TN_NO_TENSOR : optional_input(call, from.bias);
    if (bias != TN_NO_TENSOR && !tn_broadcast_to(bias, scores)) {
        blame("input", "attention_bias");
        return NULL;
    }
    if (!has_input(call, from.mask)) {
        return bias;
    }
    tn_tensor *kept = kept_keys(call, from.mask, scores);
    if (!kept) {
        return NULL;
    }
    tn_scalar lowered = TN_FLOAT(float_attribute(call, "mask_filter_value", -10000));
    tn_tensor *offsets = tn_where(kept, filled(call, TN_SHAPE_SCALAR, TN_FLOAT(0), dtype),
                                  filled(call, TN_SHAPE_SCALAR, lowered, dtype));
    return bias == TN_NO_TENSOR ? offsets : tn_add(offsets, bias);
}

static tn_status give_attended(const heads *h, score_inputs from)
{
    node_call *call = h->call;
    const tn_tensor *q = h->parts[Q], *k = h->parts[K], *v = h->parts[V];
    TRY(q && k && v ? check_heads(q, k, v) : failed());
    tn_shape scores = tn_tensor_shape(q);
    scores.dims[3] = tn_tensor_dim(k, 2);
    bool causal = int_attribute(call, "unidirectional", 0) == 1 && scores.dims[2] > 1;
    if (causal && scores.dims[3] - h->past != scores.dims[2]) {
        return unsupported("unidirectional with another count of new keys than of queries");
    }
    double scale = float_attribute(call, "scale", 0);
    const attention a = {call,
                         q,
                         k,
                         v,
                         .mask = score_offsets(call, from, scores, tn_tensor_dtype(q)),
                         .queries = scores.dims[2],
                         .keys = scores.dims[3],
                         .past = h->past,
                         .left = -1,
                         .right = causal ? 0 : -1,
                         .scale = scale != 0 ? scale : 1 / sqrt((double)tn_tensor_dim(q, 3))};
    return a.mask ? give(call, 0, merge_heads(attend(&a))) : failed();
}

static void put_past_first(heads *h, const tn_tensor *keys, const tn_tensor *values)
{
    h->past = tn_tensor_dim(keys, 2);
    h->parts[K] = tn_concat((const tn_tensor *[]){keys, h->parts[K]}, 2, 2);
    h->parts[V] = tn_concat((const tn_tensor *[]){values, h->parts[V]}, 2, 2);
}

static tn_status split_projection(heads *h, const tn_tensor *all)
{
    static const char *const names[] = {"Q", "K", "V"};
    int64_t width = tn_tensor_dim(all, -1), start = 0;
    tn_list sizes;
    TRY(list_attribute(h->call, "qkv_hidden_sizes", &sizes));
    sizes = sizes.count ? sizes : TN_LIST(width / 3, width / 3, width / 3);
    int64_t keys = sizes.values[K];
    if (sizes.count != 3 || sizes.values[Q] != keys || keys < 1 || keys > width / 2 ||
        sizes.values[V] != width - 2 * keys) {
        return misfit("the %" PRId64 " columns of the weights must be those of Q, as many of K, "
                      "and those of V",
                      width);
    }
    for (int i = Q; i <= V; start += sizes.values[i++]) {
        h->parts[i] = split_heads(tn_slice(all, 2, start, start + sizes.values[i], 1), names[i],
                                  int_attribute(h->call, "num_heads", 0));
        TRY(h->parts[i] ? TN_OK : failed());
    }
    return TN_OK;
}

/* For the ops that project their own input. Their past and present have the keys and the values
 * on a first axis. */
static tn_status give_self_attended(node_call *call, const tn_tensor *projection, int32_t past,
                                    score_inputs from)
{
    heads h = {.call = call};
    TRY(projection ? split_projection(&h, projection) : failed());
    if (has_input(call, past)) {
        TRY(expect_rank(call, past, "past", 5));
        tn_shape fresh = tn_tensor_shape(h.parts[K]);
        TRY(expect_shape(call, past, "past",
                         TN_SHAPE(2, fresh.dims[0], fresh.dims[1], input_shape(call, past).dims[3],
                                  fresh.dims[3])));
        put_past_first(&h, tn_squeeze(tn_slice(input(call, past), 0, 0, 1, 1), TN_AXES(0)),
                       tn_squeeze(tn_slice(input(call, past), 0, 1, 2, 1), TN_AXES(0)));
    }
    TRY(has_output(call, 1) ? give(call, 1, tn_stack(&h.parts[K], 2, 0)) : TN_OK);
    return give_attended(&h, from);
}

static tn_status check_projection(const node_call *call)
{
    TRY(expect_rank(call, 0, "input", 3));
    TRY(expect_rank(call, 1, "weights", 2));
    return expect_shape(call, 2, "bias", TN_SHAPE(input_shape(call, 1).dims[1]));
}

static tn_status map_attention(node_call *call)
{
    enum { X, MATRIX, BIAS, MASK, PAST, SCORE_BIAS };
    TRY(check_projection(call));
    tn_tensor *projection = tn_linear(input(call, X), tn_transpose(input(call, MATRIX), 0, 1),
                                      optional_input(call, BIAS));
    return give_self_attended(call, projection, PAST, (score_inputs){MASK, SCORE_BIAS});
}

static tn_status map_coded_attention(node_call *call)
{
    enum { X, MATRIX, BIAS, X_SCALE, WEIGHT_SCALE, MASK, X_ZERO, WEIGHT_ZERO, PAST };
    TRY(check_projection(call));
    tn_tensor *sums =
        tn_matmul_int8(input(call, X), input(call, MATRIX), squeezed_input(call, X_ZERO),
                       squeezed_input(call, WEIGHT_ZERO));
    tn_tensor *products = scaled_sums(call, sums, squeezed_input(call, X_SCALE), WEIGHT_SCALE);
    const tn_tensor *bias = input(call, BIAS);
    return give_self_attended(call, tn_add(as_dtype(products, tn_tensor_dtype(bias)), bias), PAST,
                              (score_inputs){MASK, -1});
}

static const char *self_attention_lack(const node_call *call)
{
    return int_attribute(call, "do_rotary", 0)                   ? "do_rotary"
           : int_attribute(call, "past_present_share_buffer", 0) ? "past_present_share_buffer"
                                                                 : NULL;
}

/* The other inputs of MultiHeadAttention. */
enum { PROJECTION_BIAS = 3, KEY_MASK, ADDED_SCORES, PAST_KEYS, PAST_VALUES, INPUTS_MAPPED };

/* One of the operands that are packed as [batch, length, heads, count, size]. */
static tn_tensor *unpacked(node_call *call, int32_t index, int64_t count, int64_t place)
{
    tn_shape shape = input_shape(call, index);
    if (shape.dims[3] != count || shape.dims[4] < 1 ||
        shape.dims[2] != int_attribute(call, "num_heads", 0)) {
        (void)misfit("input %d must be [batch, length, num_heads, %" PRId64 ", size]", index,
                     count);
        return NULL;
    }
    return tn_transpose(
        tn_squeeze(tn_slice(input(call, index), 3, place, place + 1, 1), TN_AXES(3)), 1, 2);
}

static const tn_tensor *operand(node_call *call, int32_t which)
{
    static const char *const names[] = {"query", "key", "value"};
    if (input_shape(call, Q).rank == 5) {
        return unpacked(call, Q, 3, which);
    }
    if (which != Q && input_shape(call, K).rank == 5) {
        return unpacked(call, K, 2, which - K);
    }
    bool is_split = which != Q && input_shape(call, which).rank == 4;
    return is_split
               ? input(call, which)
               : split_heads(input(call, which), names[which], int_attribute(call, "num_heads", 0));
}

/* Keys and values that come split into heads are of an earlier call, and have their bias. */
static tn_status add_projection_bias(heads *h)
{
    node_call *call = h->call;
    int64_t starts[4] = {0}, count = tn_tensor_dim(h->parts[Q], 1);
    for (int i = Q; i <= V; i++) {
        starts[i + 1] = starts[i] + count * tn_tensor_dim(h->parts[i], 3);
    }
    TRY(expect_shape(call, PROJECTION_BIAS, "bias", TN_SHAPE(starts[3])));
    for (int i = Q; i <= (input_shape(call, K).rank == 4 ? Q : V); i++) {
        tn_tensor *bias = tn_slice(input(call, PROJECTION_BIAS), 0, starts[i], starts[i + 1], 1);
        h->parts[i] = tn_add(h->parts[i], tn_reshape(bias, TN_SHAPE(count, 1, -1)));
    }
    return TN_OK;
}

static tn_status map_multi_head_attention(node_call *call)
{
    heads h = {.call = call};
    for (int32_t i = Q; i <= V; i++) {
        h.parts[i] = operand(call, i);
        TRY(h.parts[i] ? TN_OK : failed());
        if (tn_tensor_dim(h.parts[i], 0) != tn_tensor_dim(h.parts[Q], 0) ||
            tn_tensor_dim(h.parts[i], 1) != tn_tensor_dim(h.parts[Q], 1)) {
            return misfit("query, key and value must agree in batch and heads");
        }
    }
    TRY(has_input(call, PROJECTION_BIAS) ? add_projection_bias(&h) : TN_OK);
    if (has_input(call, PAST_KEYS) || has_input(call, PAST_VALUES)) {
        TRY(expect_rank(call, PAST_KEYS, "past_key", 4));
        put_past_first(&h, input(call, PAST_KEYS), input(call, PAST_VALUES));
    }
    TRY(give(call, 1, h.parts[K]));
    TRY(give(call, 2, h.parts[V]));
    return give_attended(&h, (score_inputs){KEY_MASK, ADDED_SCORES});
}

#define HEAD_ATTRIBUTES                                                                            \
    REQUIRED(INT, "num_heads"), INT("unidirectional"), FLOAT("scale"), FLOAT("mask_filter_value")
#define SELF_ATTRIBUTES HEAD_ATTRIBUTES, INT("do_rotary"), INT("past_present_share_buffer")

const op_mapping multi_head_mappings[] = {
    {"com.microsoft.Attention", map_attention, INPUTS(2, 6), OUTPUTS(2),
     ATTRIBUTES(SELF_ATTRIBUTES, INTS("qkv_hidden_sizes"), INT("rotary_embedding_dim")),
     .lack = self_attention_lack},
    {"com.microsoft.QAttention", map_coded_attention, INPUTS(5, 9), OUTPUTS(2),
     ATTRIBUTES(SELF_ATTRIBUTES), .lack = self_attention_lack},
    {"com.microsoft.MultiHeadAttention", map_multi_head_attention, INPUTS(1, INPUTS_MAPPED),
     OUTPUTS(3), ATTRIBUTES(HEAD_ATTRIBUTES)},
    {0},
};
