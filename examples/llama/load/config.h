/* A model's sizes and its kind, from config.json or from a GGUF file's metadata. */
#ifndef LLAMA_CONFIG_H
#define LLAMA_CONFIG_H

#include "model.h"

#include <jansson.h>
#include <tenon/io.h>

/* Which tensors the config says that there are, beyond those of every model. */
typedef struct layout {
    bool qkv_bias, merge_bias, mlp_bias;
    bool own_output; /* it does not use the embeddings for the output */
} layout;

bool config_from_json(model *self, layout *tensors, const json_t *config);
bool config_from_gguf(model *self, layout *tensors, const tn_file *file);

/* The rest is for those two. These are the keys that a format has for the same facts. */
typedef struct config_keys {
    const char *context, *width, *mlp_width, *layers, *heads, *kv_heads, *head_size, *epsilon;
} config_keys;

/* Reads those facts, and sets up a rope without scaling. `epsilon` stands in for a missing key,
 * unless it is 0. */
bool config_read_sizes(model *self, const json_t *config, const config_keys *keys, double epsilon);

/* Reads a whole number from 1 to `most`. */
bool config_size(const json_t *config, const char *key, int64_t most, int64_t *size);

/* Reads a number above 0. If the key is missing, a `number` that is not 0 stays as it is. */
bool config_positive(const json_t *config, const char *key, double *number);

/* Slows every frequency by the same factor. */
void config_scale_linearly(rope *rotation, double factor);

#endif
