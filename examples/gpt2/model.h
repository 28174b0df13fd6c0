/* GPT-2: its weights (load.c) and its forward pass (model.c). New handles go to the caller's scope.
 */
#ifndef GPT2_MODEL_H
#define GPT2_MODEL_H

#include <tenon/tenon.h>

/* A linear layer, whose weight is [out, in] and may be quantized; or a norm. */
typedef struct affine {
    tn_tensor *weight, *bias;
} affine;

typedef struct block {
    affine attention_norm, qkv, merge;
    affine mlp_norm, widen, narrow;
} block;

enum { MOST_LAYERS = 256, MOST_TOKENS = 1 << 24 };

typedef struct model {
    tn_device *device;
    int64_t vocabulary, context, width, mlp_width, heads, layers;
    double epsilon;
    tn_tensor *token_embeddings, *position_embeddings;
    tn_tensor *spreads; /* if the token embeddings are quantized: their columns' factors */
    block blocks[MOST_LAYERS];
    affine final_norm;
} model;

/* Reads the sizes from a folder's config.json, and then the weights from its model.safetensors.
 * Unless the scheme is NONE, the matrices are quantized. */
bool model_read_config(model *self, const char *folder);
bool model_read_weights(model *self, const char *folder, tn_device *device, tn_scheme scheme);

/* The keys and values of the tokens that the model has read. */
typedef struct kv_cache {
    tn_tensor *slots; /* [2 * layers, heads, capacity, width / heads] */
    int64_t length;
} kv_cache;

kv_cache model_new_cache(const model *self, int64_t capacity);

/* Reads more tokens after those in the cache, and gives their final states, [count, width]. */
tn_tensor *model_read(const model *self, kv_cache *cache, const int32_t *tokens, int64_t count);

/* The same for one token at one position. Both are int tensors of shape [1], so this can be
 * recorded once and run for every token. `slots` are a cache's. */
tn_tensor *model_read_at(const model *self, const tn_tensor *slots, const tn_tensor *token,
                         const tn_tensor *position);

/* For each state, the scores of the token that comes next: [count, vocabulary]. */
tn_tensor *model_logits(const model *self, const tn_tensor *states);

/* Token numbers as a tensor on the model's device. */
tn_tensor *model_tokens(const model *self, const int32_t *tokens, int64_t count);

#endif
