/* A Hugging Face folder's config.json. */
#include "config.h"
#include "files.h"
#include "tokenizer/vocabulary.h"

#include <math.h>
#include <string.h>

static const config_keys KEYS = {.context = "max_position_embeddings",
                                 .width = "hidden_size",
                                 .mlp_width = "intermediate_size",
                                 .layers = "num_hidden_layers",
                                 .heads = "num_attention_heads",
                                 .kv_heads = "num_key_value_heads",
                                 .head_size = "head_dim",
                                 .epsilon = "rms_norm_eps"};

/* Llama 3.1 slows the pairs that turn fewer than `low` times in the original context, keeps those
 * that turn more than `high` times, and blends the two frequencies between. */
static bool scale_as_llama3(rope *rotation, const json_t *scaling, double factor)
{
    double low = 0, high = 0, original = 0;
    if (!config_positive(scaling, "low_freq_factor", &low) ||
        !config_positive(scaling, "high_freq_factor", &high) ||
        !config_positive(scaling, "original_max_position_embeddings", &original)) {
        return false;
    }
    if (high <= low) {
        return refuse("expected \"high_freq_factor\" to be above \"low_freq_factor\"");
    }
    for (int64_t i = 0; i < rotation->size / 2; i++) {
        double turns = original * rope_frequency(rotation, i) / (2 * M_PI);
        double kept = fmin(fmax((turns - low) / (high - low), 0), 1);
        rotation->slowdown[i] = 1 / (kept + (1 - kept) / factor);
    }
    return true;
}

static bool turns_whole_heads(const json_t *config)
{
    const char *key = "partial_rotary_factor";
    return json_number_value(json_object_get(config, key)) == 1 || expect_value(config, key, "1");
}

/* transformers 5 moved the base and the scaling into "rope_parameters". */
static bool read_rope(rope *rotation, const json_t *config)
{
    const char *key = has_value(config, "rope_scaling") ? "rope_scaling" : "rope_parameters";
    const json_t *scaling = json_object_get(config, key);
    if (!config_positive(config, "rope_theta", &rotation->base) ||
        !config_positive(json_object_get(config, "rope_parameters"), "rope_theta",
                         &rotation->base) ||
        !turns_whole_heads(config) || !turns_whole_heads(scaling) ||
        !expect_value(config, "rope_interleaved", "false")) {
        return false;
    }
    if (has_value(config, key) && !json_is_object(scaling)) {
        return refuse("expected \"%s\" to be an object, got %s", key, excerpt_of(scaling).text);
    }
    const char *type_key = has_value(scaling, "rope_type") ? "rope_type" : "type";
    const char *type = text_in(scaling, type_key);
    if (strcmp(type, "default") == 0 ||
        (!has_value(scaling, type_key) && !has_value(scaling, "factor"))) {
        return true;
    }
    bool is_linear = strcmp(type, "linear") == 0;
    if (!is_linear && strcmp(type, "llama3") != 0) {
        return refuse("unsupported rope scaling: expected \"%s\" to be of type default, linear or "
                      "llama3, got %s",
                      key, excerpt_of(json_object_get(scaling, type_key)).text);
    }
    double factor = 0;
    if (!config_positive(scaling, "factor", &factor)) {
        return false;
    }
    config_scale_linearly(rotation, factor);
    return is_linear || scale_as_llama3(rotation, scaling, factor);
}

static bool read_switch(const json_t *config, const char *key, bool *on)
{
    const json_t *value = json_object_get(config, key);
    *on = json_is_true(value);
    return !has_value(config, key) || json_is_boolean(value) ||
           refuse("expected \"%s\" to be true or false, got %s", key, excerpt_of(value).text);
}

static bool read_family(model *self, layout *tensors, const json_t *config)
{
    const char *type = text_in(config, "model_type");
    if (strcmp(type, "llama") == 0) {
        return read_switch(config, "attention_bias", &tensors->qkv_bias) &&
               read_switch(config, "attention_bias", &tensors->merge_bias) &&
               read_switch(config, "mlp_bias", &tensors->mlp_bias);
    }
    if (strcmp(type, "mistral") == 0) {
        return !has_value(config, "sliding_window") ||
               config_size(config, "sliding_window", INT32_MAX, &self->window);
    }
    if (strcmp(type, "qwen2") == 0) {
        tensors->qkv_bias = true;
        return expect_value(config, "use_sliding_window", "false");
    }
    return refuse("unsupported architecture: expected \"model_type\" to be llama, mistral or "
                  "qwen2, got %s",
                  excerpt_of(json_object_get(config, "model_type")).text);
}

bool config_from_json(model *self, layout *tensors, const json_t *config)
{
    bool tied = false;
    bool done =
        read_family(self, tensors, config) && expect_value(config, "hidden_act", "\"silu\"") &&
        expect_value(config, "quantization_config", "null") &&
        config_size(config, "vocab_size", MOST_TOKENS, &self->vocabulary) &&
        config_read_sizes(self, config, &KEYS, 1e-6) && read_rope(&self->rotation, config) &&
        read_switch(config, "tie_word_embeddings", &tied);
    tensors->own_output = !tied;
    return done;
}
