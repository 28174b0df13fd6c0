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

/* `known` is a view of the layer's keys and values in the cache, [2, heads, tokens, size], whose
 * last tokens are those of `x` and are written here. */
static tn_tensor *attend(const model *self, const block *layer, const tn_tensor *x,
                         const tn_tensor *known)
{
    int64_t count = tn_tensor_dim(x, 0);
    tn_tensor *qkv = tn_reshape(linear(layer->qkv, x), TN_SHAPE(count, 3, self->heads, -1));
    qkv = tn_permute(qkv, TN_AXES(1, 2, 0, 3));
    if (tn_assign(tn_slice(known, 2, -count, INT64_MAX, 1), rows(qkv, 1, 2)) != TN_OK) {
        return NULL;
    }
    tn_tensor *heads = tn_attention(rows(qkv, 0, 1), rows(known, 0, 1), rows(known, 1, 1),
                                    TN_NO_TENSOR, TN_NO_SCALAR, true);
    return linear(layer->merge, tn_reshape(tn_transpose(heads, 1, 2), TN_SHAPE(count, -1)));
}

static tn_tensor *transform(const model *self, const block *layer, const tn_tensor *x,
                            const tn_tensor *known)
{
    tn_scope *scope = tn_scope_begin();
    x = tn_add(x, attend(self, layer, norm(self, layer->attention_norm, x), known));
    tn_tensor *wide = tn_gelu(linear(layer->widen, norm(self, layer->mlp_norm, x)), true);
    tn_tensor *result = tn_escape(tn_add(x, linear(layer->narrow, wide)));
    tn_scope_end(scope);
    return result;
}

static const tn_tensor *spread(const model *self, const tn_tensor *x)
{
    return self->spreads ? tn_mul(x, self->spreads) : x;
}

kv_cache model_new_cache(const model *self, int64_t capacity)
{
    tn_shape shape = TN_SHAPE(2 * self->layers, self->heads, capacity, self->width / self->heads);
    return (kv_cache){tn_empty(shape, TN_OPTIONS(.device = self->device, .dtype = TN_F32)), 0};
}

tn_tensor *model_read(const model *self, kv_cache *cache, const int32_t *tokens, int64_t count)
{
    tn_tensor *x = tn_take(self->token_embeddings, model_tokens(self, tokens, count), 0);
    x = tn_add(spread(self, x), rows(self->position_embeddings, cache->length, count));
    cache->length += count;
    tn_tensor *known = tn_slice(cache->slots, 2, 0, cache->length, 1);
    for (int64_t i = 0; i < self->layers && x; i++) {
        tn_tensor *next = transform(self, &self->blocks[i], x, rows(known, 2 * i, 2));
        tn_release(x);
        x = next;
    }
    return norm(self, self->final_norm, x);
}

tn_tensor *model_logits(const model *self, const tn_tensor *states)
{
    return tn_linear(spread(self, states), self->token_embeddings, TN_NO_TENSOR);
}

tn_tensor *model_tokens(const model *self, const int32_t *tokens, int64_t count)
{
    return tn_from_host_view(tn_host_view_make(TN_I32, tokens, count), TN_SHAPE(count),
                             self->device);
}
