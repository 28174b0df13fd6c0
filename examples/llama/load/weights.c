#include "weights.h"
#include "files.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

typedef struct names {
    const char *embeddings, *final_norm, *output, *blocks;
    const char *attention_norm, *q, *k, *v, *merge, *mlp_norm, *gate, *up, *down;
} names;

static const names HUGGING_FACE = {.embeddings = "model.embed_tokens",
                                   .final_norm = "model.norm",
                                   .output = "lm_head",
                                   .blocks = "model.layers",
                                   .attention_norm = "input_layernorm",
                                   .q = "self_attn.q_proj",
                                   .k = "self_attn.k_proj",
                                   .v = "self_attn.v_proj",
                                   .merge = "self_attn.o_proj",
                                   .mlp_norm = "post_attention_layernorm",
                                   .gate = "mlp.gate_proj",
                                   .up = "mlp.up_proj",
                                   .down = "mlp.down_proj"};

static const names GGUF = {.embeddings = "token_embd",
                           .final_norm = "output_norm",
                           .output = "output",
                           .blocks = "blk",
                           .attention_norm = "attn_norm",
                           .q = "attn_q",
                           .k = "attn_k",
                           .v = "attn_v",
                           .merge = "attn_output",
                           .mlp_norm = "ffn_norm",
                           .gate = "ffn_gate",
                           .up = "ffn_up",
                           .down = "ffn_down"};

static block read_block(const model *self, const layout *tensors, const names *name, source *from)
{
    const int64_t width = self->width, wide = self->mlp_width;
    const int64_t queries = self->heads * self->head_size, keys = self->kv_heads * self->head_size;
    const named_rows qkv[] = {{name->q, queries}, {name->k, keys}, {name->v, keys}, {NULL, 0}};
    const named_rows gate_and_up[] = {{name->gate, wide}, {name->up, wide}, {NULL, 0}};
    block layer;
    layer.attention_norm = source_vector(from, name->attention_norm, width);
    layer.qkv = source_projection(from, qkv, width, tensors->qkv_bias);
    layer.merge = source_linear(from, name->merge, queries, width, tensors->merge_bias);
    layer.mlp_norm = source_vector(from, name->mlp_norm, width);
    layer.gate_and_up = source_projection(from, gate_and_up, width, tensors->mlp_bias);
    layer.down = source_linear(from, name->down, wide, width, tensors->mlp_bias);
    return layer;
}

static void read_slowdowns(rope *rotation, source *from)
{
    float factors[MOST_HEAD_SIZE / 2] = {0};
    source_floats(from, "rope_freqs", rotation->size / 2, factors);
    for (int64_t i = 0; i < rotation->size / 2 && !from->failed; i++) {
        rotation->slowdown[i] *= factors[i];
        if (!isfinite(factors[i]) || factors[i] <= 0) {
            tn_set_error(TN_ERR_FORMAT, "%s: expected 'rope_freqs.weight' to be above 0, got %g",
                         from->path, factors[i]);
            from->failed = true;
        }
    }
}

void weights_read(model *self, const layout *tensors, source *from)
{
    const names *name = tn_file_format(from->file) == TN_FORMAT_GGUF ? &GGUF : &HUGGING_FACE;
    /* The largest come first, while there is the most room for their temporary copies. */
    self->embeddings = source_matrix(from, name->embeddings, self->vocabulary, self->width);
    self->output = tensors->own_output || source_has(from, name->output, "weight")
                       ? source_matrix(from, name->output, self->vocabulary, self->width)
                       : self->embeddings;
    from->failed = from->failed || tn_device_trim(from->host) != TN_OK;
    self->final_norm = source_vector(from, name->final_norm, self->width);
    if (name == &GGUF && source_has(from, "rope_freqs", "weight")) {
        read_slowdowns(&self->rotation, from);
    }
    for (int64_t i = 0; i < self->layers && !from->failed; i++) {
        snprintf(from->prefix, sizeof from->prefix, "%s.%" PRId64 ".", name->blocks, i);
        self->blocks[i] = read_block(self, tensors, name, from);
    }
}
