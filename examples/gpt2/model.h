/* GPT-2: its weights (load.c) and its forward pass (model.c). New handles go to the caller's scope.
 */
#ifndef GPT2_MODEL_H
#define GPT2_MODEL_H

#include "driver/language_model.h"

/* A linear layer, whose weight is [out, in] and may be quantized; or a norm. */
typedef struct affine {
    tn_tensor *weight, *bias;
} affine;

typedef struct block {
    affine attention_norm, qkv, merge;
    affine mlp_norm, widen, narrow;
} block;

enum { MOST_LAYERS = 256 };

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

/* The forward pass, for the driver. It borrows the model. */
language_model model_interface(model *self);

#endif
