/* A model of the Llama family, and its forward pass. load/ reads one from its files. */
#ifndef LLAMA_MODEL_H
#define LLAMA_MODEL_H

#include "driver/language_model.h"
#include "rope.h"

enum { MOST_LAYERS = 256, MOST_PARTS = 3 };

/* A linear layer. The weight is [out, in], and is f32, f16, bf16 or quantized. */
typedef struct affine {
    tn_tensor *weight, *bias; /* the bias is NULL if there is none */
} affine;

/* Linear layers of one input, whose results stand side by side. Neighbours that are stored alike
 * may have been joined into one part, which is one product. */
typedef struct projection {
    affine parts[MOST_PARTS];
    int count;
} projection;

typedef struct block {
    tn_tensor *attention_norm, *mlp_norm;
    projection qkv, gate_and_up;
    affine merge, down;
} block;

typedef struct model {
    tn_device *device;
    int64_t vocabulary, context, width, mlp_width, layers, heads, kv_heads, head_size;
    int64_t window; /* a token sees only this many, with itself; 0 for all */
    double epsilon;
    rope rotation;
    tn_dtype cache_dtype;

    tn_tensor *embeddings, *final_norm;
    tn_tensor *output; /* may be the embeddings */
    block blocks[MOST_LAYERS];
} model;

/* The forward pass, for the driver. It borrows the model. */
language_model model_interface(model *self);

#endif
