/* Reads a model from the files that Hugging Face keeps for it. */
#include "files.h"
#include "model.h"
#include "tokenizer/vocabulary.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <tenon/io.h>

static bool read_size(const json_t *config, const char *key, int64_t most, int64_t *size)
{
    *size = json_integer_value(json_object_get(config, key));
    return (*size >= 1 && *size <= most) ||
           refuse("expected \"%s\" to be a whole number from 1 to %" PRId64, key, most);
}

static bool read_sizes(model *self, const json_t *config)
{
    if (!read_size(config, "vocab_size", MOST_TOKENS, &self->vocabulary) ||
        !read_size(config, "n_positions", INT32_MAX, &self->context) ||
        !read_size(config, "n_embd", INT32_MAX, &self->width) ||
        !read_size(config, "n_head", INT32_MAX, &self->heads) ||
        !read_size(config, "n_layer", MOST_LAYERS, &self->layers)) {
        return false;
    }
    const json_t *epsilon = json_object_get(config, "layer_norm_epsilon");
    const json_t *mlp_width = json_object_get(config, "n_inner");
    self->epsilon = epsilon ? json_number_value(epsilon) : 1e-5;
    self->mlp_width = 4 * self->width;
    if (self->epsilon <= 0) {
        return refuse("expected \"layer_norm_epsilon\" to be a number above 0");
    }
    if (self->width % self->heads != 0) {
        return refuse("expected \"n_head\" to divide \"n_embd\", got %" PRId64 " and %" PRId64,
                      self->heads, self->width);
    }
    return !mlp_width || json_is_null(mlp_width) ||
           read_size(config, "n_inner", INT32_MAX, &self->mlp_width);
}

/* Other values ask for arithmetic that model.c does not do. A key may be absent. */
static bool is_plain_gpt2(const json_t *config)
{
    static const char *const usual[][2] = {{"model_type", "\"gpt2\""},
                                           {"activation_function", "\"gelu_new\""},
                                           {"scale_attn_weights", "true"},
                                           {"scale_attn_by_inverse_layer_idx", "false"},
                                           {"tie_word_embeddings", "true"}};
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++) {
        const json_t *value = json_object_get(config, usual[i][0]);
        char text[64] = "";
        json_dumpb(value, text, sizeof text - 1, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        if (value && strcmp(text, usual[i][1]) != 0) {
            return refuse("expected \"%s\" to be %s, got %s; only plain GPT-2 runs here",
                          usual[i][0], usual[i][1], text);
        }
    }
    return true;
}

bool model_read_config(model *self, const char *folder)
{
    path where = path_in(folder, "config.json");
    json_t *config = read_json_object(where.text);
    bool done =
        config && ((is_plain_gpt2(config) && read_sizes(self, config)) || blame(where.text));
    json_decref(config);
    return done;
}

typedef struct source {
    const char *path;
    tn_file *file;
    tn_device *device;
    tn_scheme scheme;
    char prefix[48]; /* of the names that are asked for */
    bool failed;     /* then nothing more is read, so that the first error stands */
} source;

/* How a stored tensor is used. The files hold a linear layer's weight as [in, out]. */
typedef enum use { AS_IT_IS, MATRIX } use;

/* A matrix is kept as [out, in], so that each output reads one run of memory, and a quantized block
 * lies along the sum. */
static tn_tensor *prepare(const source *from, tn_tensor *stored, use how)
{
    tn_tensor *x = tn_tensor_dtype(stored) == TN_F32 ? stored : tn_cast(stored, TN_F32);
    x = how == MATRIX ? tn_contiguous(tn_transpose(x, 0, 1)) : x;
    return how == MATRIX && from->scheme ? tn_quantize(x, from->scheme, TN_DEFAULT_BLOCK) : x;
}

static tn_tensor *read_tensor(source *from, const char *layer, const char *part, tn_shape shape,
                              use how)
{
    if (from->failed) {
        return NULL;
    }
    char name[96];
    snprintf(name, sizeof name, "%s%s.%s", from->prefix, layer, part);
    tn_scope *scope = tn_scope_begin();
    tn_tensor *stored =
        tn_file_copy(from->file, name, TN_OPTIONS(.device = from->device, .kind = TN_KIND_FLOAT));
    if (stored && tn_tensor_check_shape(stored, shape) != TN_OK) {
        tn_set_error(TN_ERR_SHAPE, "%s: tensor '%s': %s; use the config.json that came with it",
                     from->path, name, tn_last_error());
        stored = NULL;
    }
    tn_tensor *tensor = tn_escape(prepare(from, stored, how));
    tn_scope_end(scope);
    from->failed = !tensor;
    return tensor;
}

static affine read_norm(source *from, const char *name, int64_t width)
{
    tn_tensor *weight = read_tensor(from, name, "weight", TN_SHAPE(width), AS_IT_IS);
    return (affine){weight, read_tensor(from, name, "bias", TN_SHAPE(width), AS_IT_IS)};
}

static affine read_linear(source *from, const char *name, int64_t in, int64_t out)
{
    tn_tensor *weight = read_tensor(from, name, "weight", TN_SHAPE(in, out), MATRIX);
    return (affine){weight, read_tensor(from, name, "bias", TN_SHAPE(out), AS_IT_IS)};
}

/* Drops the last bits, in which the sums of two backends may differ. */
static tn_tensor *coarse(const tn_tensor *x)
{
    bool has_bf16 = x && tn_device_held_dtype(tn_tensor_device(x), TN_BF16);
    return has_bf16 ? tn_cast(tn_cast(x, TN_BF16), TN_F32) : tn_clone(x);
}

/* The token embeddings are the output layer too. There a few columns are almost constant, and meet
 * inputs hundreds of times the others, which would magnify their rounding errors. So each column is
 * centred and divided by its spread first. The position embeddings take over the means; in the
 * output they would only add one number to every score, which changes no choice. */
static bool quantize_embeddings(model *self, tn_scheme scheme)
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *means = coarse(tn_mean(self->token_embeddings, TN_AXES(0), false));
    tn_tensor *variances = tn_var(self->token_embeddings, TN_AXES(0), false, 0);
    tn_tensor *centred = tn_sub(self->token_embeddings, means);
    tn_release(self->token_embeddings);
    self->spreads = tn_escape(coarse(tn_sqrt(tn_add_scalar(variances, TN_FLOAT(1e-12)))));
    self->position_embeddings = tn_escape(tn_add(self->position_embeddings, means));
    self->token_embeddings =
        tn_escape(tn_quantize(tn_div(centred, self->spreads), scheme, TN_DEFAULT_BLOCK));
    tn_scope_end(scope);
    return self->token_embeddings && self->position_embeddings &&
           tn_device_trim(self->device) == TN_OK;
}

/* A model that was saved with its output layer has the rest under "transformer.". */
static const char *root_of(const tn_file *file)
{
    bool nested = tn_file_find(file, "transformer.wte.weight") >= 0 ||
                  tn_file_find(file, "transformer.wpe.weight") >= 0;
    return nested ? "transformer." : "";
}

static void read_all(model *self, source *from)
{
    const char *root = root_of(from->file);
    const int64_t width = self->width;
    snprintf(from->prefix, sizeof from->prefix, "%s", root);
    /* The largest comes first, while there is the most room for its temporary copies. */
    self->token_embeddings =
        read_tensor(from, "wte", "weight", TN_SHAPE(self->vocabulary, width), AS_IT_IS);
    self->position_embeddings =
        read_tensor(from, "wpe", "weight", TN_SHAPE(self->context, width), AS_IT_IS);
    if (from->scheme && !from->failed) {
        from->failed = !quantize_embeddings(self, from->scheme);
    }
    self->final_norm = read_norm(from, "ln_f", width);
    for (int64_t i = 0; i < self->layers; i++) {
        block *layer = &self->blocks[i];
        snprintf(from->prefix, sizeof from->prefix, "%sh.%" PRId64 ".", root, i);
        layer->attention_norm = read_norm(from, "ln_1", width);
        layer->qkv = read_linear(from, "attn.c_attn", width, 3 * width);
        layer->merge = read_linear(from, "attn.c_proj", width, width);
        layer->mlp_norm = read_norm(from, "ln_2", width);
        layer->widen = read_linear(from, "mlp.c_fc", width, self->mlp_width);
        layer->narrow = read_linear(from, "mlp.c_proj", self->mlp_width, width);
    }
}

bool model_read_weights(model *self, const char *folder, tn_device *device, tn_scheme scheme)
{
    path where = path_in(folder, "model.safetensors");
    source from = {where.text, tn_file_open(where.text), device, scheme, .failed = false};
    self->device = device;
    read_all(self, &from);
    tn_file_close(from.file);
    /* The memory cache still holds the temporary copies, whose sizes will not come again. */
    return !from.failed && tn_device_trim(device) == TN_OK;
}
