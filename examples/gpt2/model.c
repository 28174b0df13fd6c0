/* The forward pass. A failed op gives NULL to the next one, so the caller checks only the result.
 */
#include "model.h"

static tn_tensor *rows(const tn_tensor *x, int64_t start, int64_t count)
{
    return tn_slice(x, 0, start, start + count, 1);
}

/* The same call serves a plain weight and a quantized one. */
static tn_tensor *linear(affine layer, const tn_tensor *x)
{
    return tn_linear(x, layer.weight, layer.bias);
}

static tn_tensor *norm(const model *self, affine layer, const tn_tensor *x)
{
    return tn_layer_norm(x, layer.weight, layer.bias, self->epsilon);
}

/* Where the tokens that are being read go in the cache. Without a position they are the last of the
 * slots. With one, the token goes there, and `length` is one more. */
typedef struct place {
    const tn_tensor *slots, *position, *length;
} place;

/* Keeps the new keys and values, and attends to all that are known. `qkv` is [3, heads, tokens,
 * size], and the slots are one layer's. */
static tn_tensor *remember_and_attend(const tn_tensor *qkv, place at)
{
    tn_tensor *q = rows(qkv, 0, 1), *k = rows(at.slots, 0, 1), *v = rows(at.slots, 1, 1);
    tn_tensor *fresh = rows(qkv, 1, 2);
    if (at.position) {
        return tn_index_assign(rows(at.slots, 0, 2), at.position, fresh, 2) == TN_OK
                   ? tn_attention_up_to(q, k, v, at.length, TN_NO_TENSOR, TN_NO_SCALAR, true)
                   : NULL;
    }
    return tn_assign(tn_slice(at.slots, 2, -tn_tensor_dim(qkv, 2), INT64_MAX, 1), fresh) == TN_OK
               ? tn_attention(q, k, v, TN_NO_TENSOR, TN_NO_SCALAR, true)
               : NULL;
}

static tn_tensor *attend(const model *self, const block *layer, const tn_tensor *x, place at)
{
    int64_t count = tn_tensor_dim(x, 0);
    tn_tensor *qkv = tn_reshape(linear(layer->qkv, x), TN_SHAPE(count, 3, self->heads, -1));
    tn_tensor *heads = remember_and_attend(tn_permute(qkv, TN_AXES(1, 2, 0, 3)), at);
    return linear(layer->merge, tn_reshape(tn_transpose(heads, 1, 2), TN_SHAPE(count, -1)));
}

static tn_tensor *transform(const model *self, int64_t number, const tn_tensor *x, place at)
{
    const block *layer = &self->blocks[number];
    tn_scope *scope = tn_scope_begin();
    at.slots = rows(at.slots, 2 * number, 2);
    x = tn_add(x, attend(self, layer, norm(self, layer->attention_norm, x), at));
    tn_tensor *wide = tn_gelu(linear(layer->widen, norm(self, layer->mlp_norm, x)), true);
    tn_tensor *result = tn_escape(tn_add(x, linear(layer->narrow, wide)));
    tn_scope_end(scope);
    return result;
}

static const tn_tensor *spread(const model *self, const tn_tensor *x)
{
    return self->spreads ? tn_mul(x, self->spreads) : x;
}

static tn_tensor *new_cache(void *gpt2, int64_t capacity)
{
    const model *self = gpt2;
    tn_shape shape = TN_SHAPE(2 * self->layers, self->heads, capacity, self->width / self->heads);
    return tn_empty(shape, TN_OPTIONS(.device = self->device, .dtype = TN_F32));
}

/* `positions` are the rows of the position embeddings for these tokens. */
static tn_tensor *final_states(const model *self, const tn_tensor *tokens,
                               const tn_tensor *positions, place at)
{
    tn_tensor *x = tn_add(spread(self, tn_take(self->token_embeddings, tokens, 0)), positions);
    for (int64_t i = 0; i < self->layers && x; i++) {
        tn_tensor *next = transform(self, i, x, at);
        tn_release(x);
        x = next;
    }
    return norm(self, self->final_norm, x);
}

static tn_tensor *read_tokens(const void *gpt2, const tn_tensor *slots, const tn_tensor *tokens,
                              int64_t start, wanted_states wanted)
{
    const model *self = gpt2;
    const int64_t count = tn_tensor_dim(tokens, 0);
    tn_tensor *states = final_states(self, tokens, rows(self->position_embeddings, start, count),
                                     (place){.slots = tn_slice(slots, 2, 0, start + count, 1)});
    return wanted == LAST_STATE ? rows(states, count - 1, 1) : states;
}

static tn_tensor *read_token_at(const void *gpt2, const tn_tensor *slots, const tn_tensor *token,
                                const tn_tensor *position)
{
    const model *self = gpt2;
    return final_states(self, token, tn_take(self->position_embeddings, position, 0),
                        (place){slots, position, tn_add_scalar(position, TN_INT(1))});
}

static tn_tensor *logits(const void *gpt2, const tn_tensor *states)
{
    const model *self = gpt2;
    return tn_linear(spread(self, states), self->token_embeddings, TN_NO_TENSOR);
}

language_model model_interface(model *self)
{
    return (language_model){.self = self,
                            .device = self->device,
                            .context = self->context,
                            .new_cache = new_cache,
                            .read = read_tokens,
                            .read_at = read_token_at,
                            .logits = logits,
                            .scored_piece = 256};
}
