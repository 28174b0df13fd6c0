/* LinearAttention, whose state is a matrix for each head. It goes through the tokens in f32. */
#include "ops/checks.h"
#include "ops/sequence/heads.h"

#include <math.h>

enum { QUERY, KEY, VALUE, PAST_STATE, DECAY, BETA };
enum { OUTPUT, PRESENT_STATE, STATES };
enum { GATED_DELTA, GATED, DELTA, LINEAR };

/* Each tensor is [batch, key heads, group, length, size], where the heads of a group share a key.
 * One that all of them share has a group of 1. */
typedef struct recurrence {
    const tn_tensor *query, *key, *value;
    const tn_tensor *retention, *beta; /* NULL if the rule has none */
    int64_t batch, length, key_heads, state_heads, key_size, value_size;
} recurrence;

static tn_tensor *grouped(const recurrence *r, const tn_tensor *x, const char *name, int64_t heads)
{
    x = split_heads(widened(x), name, heads);
    if (!x) {
        return NULL;
    }
    tn_shape shape = tn_tensor_shape(x);
    if (shape.dims[0] != r->batch || shape.dims[2] != r->length) {
        tn_set_error(TN_ERR_SHAPE, "%s must have the batch and the length of query", name);
        return NULL;
    }
    int64_t groups = heads == 1 ? 1 : r->key_heads;
    return tn_reshape(x, TN_SHAPE(r->batch, groups, heads / groups, r->length, shape.dims[3]));
}

static tn_status read_gates(node_call *call, recurrence *r)
{
    int32_t rule = choice_attribute(call, "update_rule");
    if (has_input(call, DECAY) != (rule == GATED_DELTA || rule == GATED) ||
        has_input(call, BETA) != (rule == GATED_DELTA || rule == DELTA)) {
        return misfit("decay goes with the gated rules alone, and beta with the delta rules");
    }
    if (has_input(call, DECAY)) {
        r->retention = tn_exp(grouped(r, input(call, DECAY), "decay", r->state_heads));
        TRY(r->retention ? TN_OK : failed());
        int64_t size = tn_tensor_dim(r->retention, -1);
        if (size != 1 && size != r->key_size) {
            return misfit("decay must have one value for each head, or for each element of a key");
        }
    }
    if (has_input(call, BETA)) {
        int64_t heads = tn_tensor_dim(input(call, BETA), -1) == 1 ? 1 : r->state_heads;
        TRY(expect_shape(call, BETA, "beta", TN_SHAPE(r->batch, r->length, heads)));
        r->beta = grouped(r, input(call, BETA), "beta", heads);
        TRY(r->beta ? TN_OK : failed());
    }
    return TN_OK;
}

static tn_status read_recurrence(node_call *call, recurrence *r)
{
    TRY(expect_kind(call, QUERY, "query", TN_KIND_FLOAT));
    TRY(expect_rank(call, QUERY, "query", 3));
    tn_shape shape = input_shape(call, QUERY);
    int64_t query_heads = int_attribute(call, "q_num_heads", 0);
    int64_t key_heads = int_attribute(call, "kv_num_heads", 0);
    int64_t value_heads = int_attribute(call, "v_num_heads", 0);
    if (key_heads < 1 || query_heads % key_heads != 0 || value_heads % key_heads != 0 ||
        (value_heads != 0 && query_heads != key_heads)) {
        return misfit("kv_num_heads must divide q_num_heads, or else equal it and divide "
                      "v_num_heads");
    }
    if (shape.dims[1] > INT32_MAX) {
        return unsupported("a sequence of %" PRId64 " tokens", shape.dims[1]);
    }
    *r = (recurrence){.batch = shape.dims[0],
                      .length = shape.dims[1],
                      .key_heads = key_heads,
                      .state_heads = value_heads ? value_heads : key_heads};
    r->query = grouped(r, input(call, QUERY), "query", query_heads);
    r->key = r->query ? grouped(r, input(call, KEY), "key", key_heads) : NULL;
    r->value = r->key ? grouped(r, input(call, VALUE), "value", r->state_heads) : NULL;
    TRY(r->value ? TN_OK : failed());
    r->key_size = tn_tensor_dim(r->key, -1);
    r->value_size = tn_tensor_dim(r->value, -1);
    if (tn_tensor_dim(r->query, -1) != r->key_size) {
        return misfit("the heads of query and of key differ in size");
    }
    double scale = float_attribute(call, "scale", 0);
    r->query =
        tn_mul_scalar(r->query, TN_FLOAT(scale != 0 ? scale : 1 / sqrt((double)r->key_size)));
    return read_gates(call, r);
}

static tn_tensor *token(const tn_tensor *x, int64_t index)
{
    return tn_slice(x, 3, index, index + 1, 1);
}

/* Gives the state after one token, and that token's output. */
static tn_tensor *advance(const recurrence *r, const tn_tensor *state, int64_t index,
                          const tn_tensor **output)
{
    tn_scope *scope = tn_scope_begin();
    if (!scope) {
        return NULL;
    }
    tn_tensor *key = token(r->key, index), *update = token(r->value, index);
    if (r->retention) {
        state = tn_mul(state, tn_transpose(token(r->retention, index), 3, 4));
    }
    if (r->beta) {
        update = tn_mul(token(r->beta, index), tn_sub(update, tn_matmul(key, state)));
    }
    tn_tensor *after = tn_escape(tn_add(state, tn_mul(tn_transpose(key, 3, 4), update)));
    *output = tn_escape(tn_matmul(token(r->query, index), after));
    tn_scope_end(scope);
    return *output ? after : NULL;
}

/* Joins a tensor of each token along axis 1. */
static tn_status give_tokens(node_call *call, int32_t index, const tn_tensor *const *tokens,
                             tn_shape shape, tn_dtype dtype)
{
    if (shape.dims[0] == 0 || shape.dims[1] == 0) {
        return give(call, index, filled(call, shape, TN_FLOAT(0), dtype));
    }
    tn_tensor *joined = tn_stack(tokens, (int32_t)shape.dims[1], 1);
    return give(call, index, as_dtype(tn_reshape(joined, shape), dtype));
}

static tn_status map_linear_attention(node_call *call)
{
    recurrence r;
    TRY(read_recurrence(call, &r));
    tn_shape given = TN_SHAPE(r.batch, r.state_heads, r.key_size, r.value_size);
    TRY(expect_shape(call, PAST_STATE, "past_state", given));
    tn_dtype dtype = onnx_type_dtype(input_type(call, QUERY));
    const tn_tensor *past = has_input(call, PAST_STATE) ? input(call, PAST_STATE)
                                                        : filled(call, given, TN_FLOAT(0), dtype);
    tn_dtype state_dtype = tn_tensor_dtype(past);
    tn_tensor *state = tn_reshape(
        as_dtype(past, tn_tensor_dtype(r.key)),
        TN_SHAPE(r.batch, r.key_heads, r.state_heads / r.key_heads, r.key_size, r.value_size));
    int64_t steps = r.batch ? r.length : 0;
    const tn_tensor **outputs = call_memory(call, (size_t)steps, sizeof(void *));
    const tn_tensor **states = call_memory(call, (size_t)steps, sizeof(void *));
    TRY(state && outputs && states ? TN_OK : failed());
    for (int64_t i = 0; i < steps; i++) {
        tn_tensor *after = advance(&r, state, i, &outputs[i]);
        TRY(after ? TN_OK : failed());
        if (!has_output(call, STATES)) {
            tn_release(state);
        }
        states[i] = state = after;
    }
    int64_t group = tn_tensor_dim(r.query, 2), width = 0;
    if (__builtin_mul_overflow(tn_tensor_dim(input(call, VALUE), 2), group, &width)) {
        return misfit("the output would have too many elements");
    }
    TRY(give_tokens(call, OUTPUT, outputs, TN_SHAPE(r.batch, r.length, width), dtype));
    if (has_output(call, STATES)) {
        tn_shape all = TN_SHAPE(r.batch, r.length, r.state_heads, r.key_size, r.value_size);
        TRY(give_tokens(call, STATES, states, all, state_dtype));
    }
    return give(call, PRESENT_STATE, as_dtype(tn_reshape(state, given), state_dtype));
}

const op_mapping linear_attention_mappings[] = {
    {"LinearAttention", map_linear_attention, INPUTS(3, 6), OUTPUTS(3),
     ATTRIBUTES(REQUIRED(INT, "q_num_heads"), REQUIRED(INT, "kv_num_heads"), INT("v_num_heads"),
                FLOAT("scale"), INT("chunk_size"),
                CHOICE("update_rule", "gated_delta", "gated", "delta", "linear"))},
    {0},
};
