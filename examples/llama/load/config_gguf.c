/* A GGUF file's metadata. Its keys start with the name of the architecture. */
#include "config.h"
#include "files.h"
#include "metadata.h"
#include "tokenizer/vocabulary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct facts {
    const char *architecture;
    const json_t *values;
} facts;

typedef struct key {
    char text[64];
} key;

static key key_of(const facts *from, const char *name)
{
    key whole;
    snprintf(whole.text, sizeof whole.text, "%s.%s", from->architecture, name);
    return whole;
}

/* A key that may be missing, and else must agree with what is known. */
static bool expect_number(const facts *from, const char *name, int64_t usual)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, usual);
    const key whole = key_of(from, name);
    const json_t *value = json_object_get(from->values, whole.text);
    return (json_is_number(value) && json_number_value(value) == (double)usual) ||
           expect_value(from->values, whole.text, text);
}

/* A factor without a type is linear. The frequencies of Llama 3.1 come as a tensor. */
static bool read_scaling(rope *rotation, const facts *from)
{
    const key type = key_of(from, "rope.scaling.type");
    if (strcmp(text_in(from->values, type.text), "none") == 0) {
        return true;
    }
    if (!expect_value(from->values, type.text, "\"linear\"")) {
        return refuse("unsupported rope scaling: %s", tn_last_error());
    }
    double factor = 1;
    bool done = config_positive(from->values, key_of(from, "rope.scale_linear").text, &factor) &&
                config_positive(from->values, key_of(from, "rope.scaling.factor").text, &factor) &&
                expect_number(from, "rope.scaling.attn_factor", 1);
    config_scale_linearly(rotation, factor);
    return done;
}

static bool read_sizes(model *self, const facts *from)
{
    const key window = key_of(from, "attention.sliding_window");
    return config_read_sizes(
               self, from->values,
               &(config_keys){.context = key_of(from, "context_length").text,
                              .width = key_of(from, "embedding_length").text,
                              .mlp_width = key_of(from, "feed_forward_length").text,
                              .layers = key_of(from, "block_count").text,
                              .heads = key_of(from, "attention.head_count").text,
                              .kv_heads = key_of(from, "attention.head_count_kv").text,
                              .head_size = key_of(from, "attention.key_length").text,
                              .epsilon = key_of(from, "attention.layer_norm_rms_epsilon").text},
               0) &&
           expect_number(from, "vocab_size", self->vocabulary) &&
           expect_number(from, "attention.value_length", self->head_size) &&
           expect_number(from, "rope.dimension_count", self->head_size) &&
           expect_number(from, "expert_count", 0) &&
           (!has_value(from->values, window.text) ||
            config_size(from->values, window.text, INT32_MAX, &self->window)) &&
           config_positive(from->values, key_of(from, "rope.freq_base").text,
                           &self->rotation.base) &&
           read_scaling(&self->rotation, from);
}

static bool count_tokens(model *self, const tn_file *file)
{
    const char *name = "tokenizer.ggml.tokens";
    tn_metadata_array tokens;
    if (!metadata_array(file, name, TN_DTYPE_NONE, -1, &tokens)) {
        return false;
    }
    self->vocabulary = tokens.count;
    return (tokens.count >= 1 && tokens.count <= MOST_TOKENS) ||
           refuse("expected \"%s\" to have from 1 to %d elements", name, MOST_TOKENS);
}

bool config_from_gguf(model *self, layout *tensors, const tn_file *file)
{
    const char *architecture = tn_file_metadata(file, "general.architecture");
    bool is_llama = architecture && strcmp(architecture, "llama") == 0;
    if (!is_llama && !(architecture && strcmp(architecture, "qwen2") == 0)) {
        return refuse("unsupported architecture: expected \"general.architecture\" to be llama or "
                      "qwen2, got %s",
                      excerpt_of_text(architecture ? architecture : "nothing").text);
    }
    *tensors = (layout){.qkv_bias = !is_llama || tn_file_find(file, "blk.0.attn_q.bias") >= 0,
                        .merge_bias = tn_file_find(file, "blk.0.attn_output.bias") >= 0,
                        .mlp_bias = tn_file_find(file, "blk.0.ffn_up.bias") >= 0};
    json_t *values = metadata_as_json(file, architecture);
    bool done =
        values && count_tokens(self, file) && read_sizes(self, &(facts){architecture, values});
    json_decref(values);
    /* The writer of a llama file reorders the rows of q and k, so that a pair is two neighbours. */
    self->rotation.interleaved = is_llama;
    return done;
}
